/* A batch on its way through a backend: its jobs become tasks, and the tasks' outcomes come back.
 */
#ifndef HARNESS_CORE_FLIGHT_H
#define HARNESS_CORE_FLIGHT_H

#include "harness/core/handles.h"

struct flight {
    struct op_rules rules;
    cb_batch *batch;
    /* In order, a task for each of the first `ordinary_count` jobs, and for each later one whose
     * status is CB_PENDING. */
    cb_work work;
    uint64_t ordinary_count;
    uint64_t task_capacity;
    void *scratch; /* modexp's reduced bases, or RSA's struct guarded_batch */
    size_t scratch_len;
    bool queued; /* with the backend; otherwise `outcome` is in */
    cb_status outcome;
    cb_error said;
    struct flight *next_spare;
};

/* What a backend sees in place of an absent buffer. As `out` it has length 0. */
extern uint8_t zero_block[BLOCK_BYTES];

/* Validates the jobs after the ordinary ones, and adds their tasks. A failure is the whole batch's.
 */
cb_status flight_load(struct flight *flight, cb_error *error);

/* Gives a result to every job after the first `finished`. Returns the first failure, or CB_OK. */
cb_status flight_unload(struct flight *flight, uint64_t finished, cb_error *error);

static inline bool backend_compares_tag(const struct op_rules *rules) {
    return rules->algorithm->id == CB_AES_GCM_DEC &&
           (rules->capability_flags & CB_CAP_COMPARES_TAG);
}

/* Takes constant time. */
static inline bool tags_equal(const uint8_t *a, const uint8_t *b, size_t len) {
    uint64_t difference = 0;
    if (len == BLOCK_BYTES) {
        uint64_t x[2], y[2];
        memcpy(x, a, sizeof x);
        memcpy(y, b, sizeof y);
        difference = (x[0] ^ y[0]) | (x[1] ^ y[1]);
    } else {
        for (size_t i = 0; i < len; i++) {
            difference |= a[i] ^ b[i];
        }
    }
    __asm__("" : "+r"(difference));
    return difference == 0;
}

#endif
