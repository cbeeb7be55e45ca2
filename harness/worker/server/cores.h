/* Keeps the threads of a benchmark on the cores that it is charged for. Where the system refuses,
 * they stay free. */
#ifndef HARNESS_WORKER_SERVER_CORES_H
#define HARNESS_WORKER_SERVER_CORES_H

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

struct cores {
    cpu_set_t allowed, chosen;
    size_t first;
    bool known;
    bool mixed; /* the chosen ones are of two kinds */
};

/* Chooses `count` of the allowed CPUs, or all if there are fewer, starting at the caller's own.
 * They are of the fastest kind, if there are enough of those. */
void cores_choose(struct cores *cores, uint64_t count);

/* The same, starting at the CPU `first`. */
void cores_choose_from(struct cores *cores, uint64_t count, size_t first);

/* Every thread of the process, a backend's own among them, may use the chosen ones only. */
void cores_confine_process(const struct cores *cores);

/* To the index-th chosen one, going round if there are too few. */
void cores_pin(const struct cores *cores, pthread_t thread, uint64_t index);

/* Frees the calling thread. */
void cores_release(const struct cores *cores);

#endif
