/* A batch on its way through a backend: its jobs become tasks, and the tasks' outcomes come back.
 */
#ifndef HARNESS_CORE_FLIGHT_H
#define HARNESS_CORE_FLIGHT_H

#include "harness/core/handles.h"

struct flight {
    struct op_rules rules;
    cb_batch *batch;
    cb_work work; /* a task for each job whose status is CB_PENDING, in the same order */
    uint64_t task_capacity;
    uint8_t *scratch; /* for numbers that the backend gets in place of the caller's */
    size_t scratch_len;
    bool queued; /* with the backend; otherwise `outcome` is in */
    cb_status outcome;
    cb_error said;
    struct flight *next_spare;
};

/* Validates the jobs and builds the tasks. A failure is the whole batch's. */
cb_status flight_load(struct flight *flight, cb_error *error);

/* Gives every job its result. Returns the first failure, or CB_OK. */
cb_status flight_unload(struct flight *flight, cb_error *error);

#endif
