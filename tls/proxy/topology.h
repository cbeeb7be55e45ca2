/* Where the workers run. */
#ifndef TLS_PROXY_TOPOLOGY_H
#define TLS_PROXY_TOPOLOGY_H

#include <stddef.h>

struct core {
    int cpu;
    unsigned node; /* 0 on a machine without NUMA */
};

/* The cores that this process may use, at least one, to be freed. */
struct core *topology_cores(size_t *count);

/* Keeps the calling thread on one core. Returns 0 or an errno. */
int topology_pin(struct core core);

#endif
