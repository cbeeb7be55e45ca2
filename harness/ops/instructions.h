/* Loops that time the x86 instructions on which the families' floors rest. The worker runs them. */
#ifndef HARNESS_OPS_INSTRUCTIONS_H
#define HARNESS_OPS_INSTRUCTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "harness/util/memory.h"

enum { MAX_PROBES = 40, PROBE_LOOPS = 4096, PROBE_ATTEMPTS = 24 };

struct instruction_probe {
    const char *name, *needs;
    unsigned copies, attempts; /* in each of the PROBE_LOOPS; and to find the throughput */
    void (*apart)(void), (*chained)(void); /* for the throughput, and for the latency or NULL */
};

/* The names of this CPU's features that matter to cryptography; empty unless it is an x86-64. */
const char *x86_features(struct arena *arena);

/* Lists the probes that this CPU can run, and returns their count. */
size_t usable_probes(struct arena *arena, const struct instruction_probe *usable[MAX_PROBES]);

/* The time of the best attempt, which is the one that no neighbour disturbed. */
uint64_t shortest_ns(void (*loop)(void), unsigned attempts);

#endif
