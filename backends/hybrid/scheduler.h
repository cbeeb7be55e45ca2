/* Opportunistic offloading, after Jang, Han, Han, Moon and Park, "SSLShader: Cheap SSL Acceleration
 * with Commodity Processors", section 5.2.
 *
 * Submitted tasks wait in a queue for their operation. Once a queue holds the minimum, its oldest
 * go to the device, up to the maximum in one batch. A caller who polls has nothing better to do, so
 * the CPU then takes whatever of that caller's work the device has not. */
#ifndef BACKENDS_HYBRID_SCHEDULER_H
#define BACKENDS_HYBRID_SCHEDULER_H

#include <stdbool.h>

#include "backends/hybrid/tuning.h"

struct hybrid_key {
    cb_key *cpu;
    cb_key *device; /* NULL if the device refused it */
};

/* The backend sets `cpu`, `device` and `tuning`. The rest starts as zero. */
struct scheduler {
    cb_backend *cpu, *device;
    struct tuning tuning;

    struct queue *queues;
    struct device_batch *on_device; /* oldest first */
    uint64_t batches_on_device;
    uint64_t arrivals;
    unsigned failures_in_a_row;
    bool failure_reported;
};

cb_status scheduler_submit(struct scheduler *scheduler, cb_work *work, cb_error *error);
cb_status scheduler_poll(struct scheduler *scheduler, cb_work *work, bool wait, cb_error *error);

/* Call this only when all work has finished. */
void scheduler_free(struct scheduler *scheduler);

#endif
