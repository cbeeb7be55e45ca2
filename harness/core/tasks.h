/* A batch on its way through a backend: its jobs are checked and become tasks, and the tasks'
 * outcomes come back. */
#ifndef HARNESS_CORE_TASKS_H
#define HARNESS_CORE_TASKS_H

#include "harness/core/backend.h"

#define MAX_ORDINARY_BYTES (UINT64_C(1) << 20)
#define FULL_TAG_BYTES sizeof((cb_task){0}.tag)

/* What decides an operation's loop in ordinary.h. */
enum { SHAPE_ORDINARY = 1, SHAPE_KEY = 2, SHAPE_IV = 4, SHAPE_TAG = 8, SHAPE_DIGEST = 16 };

/* What a job must meet, for one operation on one backend. */
struct job_rules {
    const cb_backend *backend;
    uint64_t key_owner;
    cb_op op;
    unsigned shape;
    uint64_t unusual_length_bits; /* a message's length is valid if it has none of these */
    uint64_t max_len;
    bool writes_tag, compares_tag; /* by the library; with neither, the backend compares a tag */
    const struct algorithm *algorithm;
    cb_field buffers[CB_BUFFERS];
};

struct batch_state {
    struct spare spare;
    struct job_rules rules;
    uint64_t ordinary_count; /* the first jobs. Of the rest, those with a task are CB_PENDING. */
    uint64_t task_capacity;
    bool queued; /* with the backend; otherwise `outcome` is in */
    cb_status outcome;
    const cb_job *first_refused;
    cb_error said, refusal;
    _Alignas(64) cb_task tasks[];
};

/* What a backend sees in place of an absent buffer. As `out` it has length 0. */
extern uint8_t zero_block[64];

cb_status rules_find(cb_backend *backend, cb_op op, struct batch_state *state, cb_error *error);

/* Checks the jobs after the ordinary ones, and adds their tasks. A failure is the whole batch's. */
cb_status tasks_load(struct batch_state *state, cb_error *error);

/* Gives a result to every job after the first `finished`. Returns the first failure, or CB_OK. */
cb_status tasks_unload(struct batch_state *state, uint64_t finished, cb_error *error);

/* Takes constant time. */
static inline bool tags_equal(const uint8_t *a, const uint8_t *b, size_t len) {
    uint64_t x[2] = {0}, y[2] = {0};
    memcpy(x, a, len);
    memcpy(y, b, len);
    uint64_t difference = (x[0] ^ y[0]) | (x[1] ^ y[1]);
    __asm__("" : "+r"(difference));
    return difference == 0;
}

#endif
