/* On a CPU with two kinds of core, the kind that benchmarks run on. */
#ifndef HARNESS_WORKER_SERVER_CORE_KIND_H
#define HARNESS_WORKER_SERVER_CORE_KIND_H

#include <sched.h>

struct core_kind {
    cpu_set_t cpus;
    char name[32]; /* empty if the machine has only one kind */
};

/* The fastest kind among `allowed`, as the kernel describes them under `devices` (/sys/devices). */
struct core_kind core_kind_find(const char *devices, const cpu_set_t *allowed);

/* That, for the CPUs that the caller was allowed at its first call. */
const struct core_kind *core_kind(void);

#endif
