#include "harness/worker/server/cores.h"

#include <dirent.h>
#include <stdlib.h>

#include "harness/worker/server/core_kind.h"

static size_t nth_cpu(const cpu_set_t *set, size_t from, uint64_t index) {
    index %= (uint64_t)CPU_COUNT(set);
    size_t cpu = from % CPU_SETSIZE;
    while (!CPU_ISSET(cpu, set) || index-- > 0) {
        cpu = (cpu + 1) % CPU_SETSIZE;
    }
    return cpu;
}

void cores_choose_from(struct cores *cores, uint64_t count, size_t first) {
    *cores = (struct cores){.first = first};
    cores->known = sched_getaffinity(0, sizeof cores->allowed, &cores->allowed) == 0;
    cpu_set_t of_kind;
    CPU_AND(&of_kind, &cores->allowed, &core_kind()->cpus);
    const bool enough = (uint64_t)CPU_COUNT(&of_kind) >= count;
    cores->mixed = !enough && !CPU_EQUAL(&of_kind, &cores->allowed);
    for (uint64_t i = 0; cores->known && i < count; i++) {
        const size_t cpu = nth_cpu(enough ? &of_kind : &cores->allowed, first, i);
        CPU_SET(cpu, &cores->chosen);
    }
}

void cores_choose(struct cores *cores, uint64_t count) {
    const int own = sched_getcpu();
    cores_choose_from(cores, count, own > 0 ? (size_t)own : 0);
}

void cores_confine_process(const struct cores *cores) {
    DIR *threads = cores->known ? opendir("/proc/self/task") : NULL;
    if (!threads) {
        return;
    }
    for (const struct dirent *entry = readdir(threads); entry; entry = readdir(threads)) {
        const pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        if (thread > 0) {
            (void)sched_setaffinity(thread, sizeof cores->chosen, &cores->chosen);
        }
    }
    closedir(threads);
}

void cores_pin(const struct cores *cores, pthread_t thread, uint64_t index) {
    if (cores->known) {
        const size_t cpu = nth_cpu(&cores->chosen, cores->first, index);
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        (void)pthread_setaffinity_np(thread, sizeof one, &one);
    }
}

void cores_release(const struct cores *cores) {
    if (cores->known) {
        (void)sched_setaffinity(0, sizeof cores->allowed, &cores->allowed);
    }
}
