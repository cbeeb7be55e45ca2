/* The insides of the library's two opaque handles. */
#ifndef HARNESS_CORE_HANDLES_H
#define HARNESS_CORE_HANDLES_H

#include <cipherbed/backend.h>

#include "harness/core/ops.h"

#define MAX_ORDINARY_BYTES (UINT64_C(1) << 20) /* see ordinary.h */

/* Everything that validating a job needs to know about one operation on one backend. */
struct op_rules {
    const cb_backend *backend;
    cb_op op;
    const struct algorithm *algorithm;
    uint32_t capability_flags;
    uint64_t max_len;
    uint64_t unusual_length_bits; /* a length with none of these is valid */
    uint64_t fixed_output;        /* 0 if the output is as long as the input */
};

struct cb_backend {
    cb_backend_table table; /* a copy, so that a shorter table reads as zeros */
    cb_info info;
    void *library;
    void *instance;
    void *run_argument; /* `instance`, or this handle where `table.run` is run_through_queue */
    char *spec;         /* cut into the strings of `options` */
    cb_option *options;
    struct flight *spare_flights;
    uint64_t queued;           /* submitted to the backend and unfinished */
    struct guard_lanes *lanes; /* made when first needed */
};

struct cb_key {
    cb_backend *backend;
    cb_op op;
    void *prepared;
    struct guard_key *guard; /* made when first needed */
    cb_bytes n, e;           /* in `numbers` */
    uint8_t numbers[];
};

/* CB_NOT_FOUND for no such operation, CB_UNSUPPORTED if the backend lacks it. */
cb_status backend_rules(const cb_backend *backend, cb_op op, struct op_rules *rules,
                        cb_error *error);

/* Passes on what a backend's function returned, making sure that a failure is one and has words.
 * `said` is what the function was given as its `error`. */
cb_status backend_outcome(const cb_backend *backend, cb_status status, const cb_error *said,
                          cb_error *error);

/* Cheaper than zeroing the whole struct, which matters to a batch of one short message. */
static inline cb_error *blank_error(cb_error *error) {
    error->message[0] = error->fix[0] = '\0';
    return error;
}

/* Stands in for the `run` of a backend that has only a queue. */
cb_status run_through_queue(void *backend, cb_work *work, cb_error *error);

void flights_free(struct flight *flights);

#endif
