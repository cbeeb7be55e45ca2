#include "harness/worker/server/core_kind.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "harness/util/memory.h"

#define LINE_BYTES 4096
#define ALIKE_CAPACITY 0.95 /* cores of one kind may differ a little in their top frequency */

/* The first line of a file, or "". */
static char *read_line(char line[LINE_BYTES], const char *devices, const char *name) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", devices, name);
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, LINE_BYTES, file)) {
        *line = '\0';
    }
    if (file) {
        (void)fclose(file);
    }
    return line;
}

/* From a list such as "0-7,16". */
static cpu_set_t cpus_listed(char *list) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    for (; *list >= '0' && *list <= '9'; list += *list == ',') {
        const size_t first = strtoul(list, &list, 10);
        const size_t last = *list == '-' ? strtoul(list + 1, &list, 10) : first;
        for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
            if (cpu >= first && cpu <= last) {
                CPU_SET(cpu, &cpus);
            }
        }
    }
    return cpus;
}

/* Each of Intel's kinds has a monitoring unit of its own, which lists its CPUs. */
static bool find_by_unit(const char *devices, const cpu_set_t *allowed, struct core_kind *kind) {
    static const char *const units[][2] = {{"cpu_core/cpus", "performance"},
                                           {"cpu_atom/cpus", "efficiency"},
                                           {"cpu_lowpower/cpus", "low-power"}};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        char line[LINE_BYTES];
        const cpu_set_t listed = cpus_listed(read_line(line, devices, units[i][0]));
        CPU_AND(&kind->cpus, &listed, allowed);
        if (CPU_COUNT(&kind->cpus) > 0) {
            (void)snprintf(kind->name, sizeof kind->name, "%s", units[i][1]);
            return true;
        }
    }
    return false;
}

/* Arm's kinds differ in the capacity that the scheduler gives them. */
static bool find_by_capacity(const char *devices, const cpu_set_t *allowed,
                             struct core_kind *kind) {
    double capacities[CPU_SETSIZE], least = INT_MAX, most = 0, most_allowed = 0;
    char line[LINE_BYTES], name[64];
    const cpu_set_t online = cpus_listed(read_line(line, devices, "system/cpu/online"));
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        (void)snprintf(name, sizeof name, "system/cpu/cpu%zu/cpu_capacity", cpu);
        capacities[cpu] =
            CPU_ISSET(cpu, &online) ? strtod(read_line(line, devices, name), NULL) : 0;
        least = capacities[cpu] > 0 ? MIN(least, capacities[cpu]) : least;
        most = MAX(most, capacities[cpu]);
        most_allowed = CPU_ISSET(cpu, allowed) ? MAX(most_allowed, capacities[cpu]) : most_allowed;
    }
    if (most_allowed == 0 || least >= ALIKE_CAPACITY * most) {
        return false;
    }
    CPU_ZERO(&kind->cpus);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, allowed) && capacities[cpu] >= ALIKE_CAPACITY * most_allowed) {
            CPU_SET(cpu, &kind->cpus);
        }
    }
    (void)snprintf(kind->name, sizeof kind->name, "capacity %.0f of %.0f", most_allowed, most);
    return true;
}

struct core_kind core_kind_find(const char *devices, const cpu_set_t *allowed) {
    struct core_kind kind = {0};
    if (!find_by_unit(devices, allowed, &kind) && !find_by_capacity(devices, allowed, &kind)) {
        kind.cpus = *allowed;
    }
    return kind;
}

const struct core_kind *core_kind(void) {
    static struct core_kind kind;
    cpu_set_t allowed;
    if (CPU_COUNT(&kind.cpus) == 0 && sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        kind = core_kind_find("/sys/devices", &allowed);
    }
    return &kind;
}
