/* The cores that the workers run on, and their NUMA nodes. */
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness/util/memory.h"
#include "tls/proxy/worker.h"

#define MAX_CPUS 8192

struct cpu_mask {
    cpu_set_t sets[MAX_CPUS / CPU_SETSIZE];
};

/* The kernel links each CPU's folder to its node, as nodeN. */
static unsigned node_of(int cpu) {
    char path[64];
    (void)snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d", cpu);
    DIR *folder = opendir(path);
    if (!folder) {
        return 0;
    }
    unsigned node = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (strncmp(entry->d_name, "node", 4) == 0 && isdigit((unsigned char)entry->d_name[4])) {
            node = (unsigned)strtoul(entry->d_name + 4, NULL, 10);
        }
    }
    closedir(folder);
    return node;
}

struct core *topology_cores(size_t *count) {
    struct cpu_mask allowed = {0};
    if (sched_getaffinity(0, sizeof allowed, allowed.sets) != 0) {
        CPU_SET_S(0, sizeof allowed, allowed.sets);
    }
    struct core *cores = xcalloc((size_t)CPU_COUNT_S(sizeof allowed, allowed.sets), sizeof *cores);
    *count = 0;
    for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
        if (CPU_ISSET_S(cpu, sizeof allowed, allowed.sets)) {
            cores[(*count)++] = (struct core){cpu, node_of(cpu)};
        }
    }
    return cores;
}

int topology_pin(struct core core) {
    struct cpu_mask only = {0};
    CPU_SET_S(core.cpu, sizeof only, only.sets);
    return sched_setaffinity(0, sizeof only, only.sets) == 0 ? 0 : errno;
}
