/* The front door: every rule that a job must meet. */
#ifndef HARNESS_CORE_VALIDATE_H
#define HARNESS_CORE_VALIDATE_H

#include "harness/core/handles.h"

enum job_flaw {
    FLAW_NONE,
    FLAW_KEY,
    FLAW_PAST_LIMIT,
    FLAW_IV,
    FLAW_TAG,
    FLAW_NOT_AUTHENTICATED,
    FLAW_PARTIAL_BLOCK,
    FLAW_NO_ROOM,
    FLAW_NULL_POINTER,
    FLAW_OVERLAP,
    FLAW_NO_CHAINING,
    FLAW_NUMBER_LENGTH,
    FLAW_NOT_BELOW_N,
    FLAW_PAST_BACKEND_LIMIT
};

static inline uint64_t job_output_length(const struct op_rules *rules, const cb_job *job) {
    return rules->fixed_output ? rules->fixed_output : job->in_len;
}

/* Whether `number`, which is as long as n, is below it. Takes constant time. */
bool is_below(const uint8_t *number, cb_bytes n);

enum job_flaw job_flaw(const struct op_rules *rules, const cb_job *job);

/* The status that a flaw earns, and its words. */
cb_status explain_flaw(enum job_flaw flaw, const struct op_rules *rules, const cb_job *job,
                       cb_error *error);

#endif
