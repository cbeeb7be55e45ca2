/* The front door: every rule that a job must meet. It is a header so that the batch loop can inline
 * it; for a short message these tests cost about as much as the cipher. */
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

static inline bool iv_fits(enum iv_kind kind, uint64_t len) {
    if (kind == IV_NOT_EMPTY) {
        return len > 0;
    }
    return len == BLOCK_BYTES ? kind != IV_NONE : len == 0 && kind != IV_BLOCK;
}

static inline enum job_flaw number_flaw(const struct op_rules *rules, const cb_job *job) {
    if (rules->algorithm->key == KEY_MODEXP) {
        return job->in_len > CB_MAX_NUMBER_BYTES ? FLAW_PAST_LIMIT : FLAW_NONE;
    }
    if (job->in_len != rules->fixed_output) {
        return FLAW_NUMBER_LENGTH;
    }
    return is_below(job->in, job->key->n) ? FLAW_NONE : FLAW_NOT_BELOW_N;
}

__attribute__((always_inline)) static inline enum job_flaw job_flaw(const struct op_rules *rules,
                                                                    const cb_job *job) {
    const struct algorithm *algorithm = rules->algorithm;
    const cb_key *key = job->key;
    if (key ? key->backend != rules->backend || key->op != rules->op : algorithm->key != KEY_NONE) {
        return FLAW_KEY;
    }
    if (job->in_len > CB_MAX_MESSAGE_BYTES || job->iv_len > CB_MAX_MESSAGE_BYTES ||
        job->aad_len > CB_MAX_MESSAGE_BYTES) {
        return FLAW_PAST_LIMIT;
    }
    if (!iv_fits(algorithm->iv, job->iv_len)) {
        return FLAW_IV;
    }
    if (algorithm->authenticated) {
        if (job->tag_len < MIN_TAG_BYTES || job->tag_len > BLOCK_BYTES) {
            return FLAW_TAG;
        }
        if (!job->tag || (!job->aad && job->aad_len)) {
            return FLAW_NULL_POINTER;
        }
    } else if (job->aad_len | job->tag_len) {
        return FLAW_NOT_AUTHENTICATED;
    }
    if (algorithm->whole_blocks && job->in_len % BLOCK_BYTES) {
        return FLAW_PARTIAL_BLOCK;
    }
    const uint64_t out_len = job_output_length(rules, job);
    if (job->out_len < out_len) {
        return FLAW_NO_ROOM;
    }
    if ((!job->in && job->in_len) || (!job->out && out_len) || (!job->iv && job->iv_len)) {
        return FLAW_NULL_POINTER;
    }
    const uintptr_t in = (uintptr_t)job->in, out = (uintptr_t)job->out;
    if (in != out && job->in_len && (out - in < job->in_len || in - out < out_len)) {
        return FLAW_OVERLAP;
    }
    if (job->next_iv && algorithm->iv != IV_BLOCK) {
        return FLAW_NO_CHAINING;
    }
    if (key && works_on_numbers(algorithm)) {
        return number_flaw(rules, job);
    }
    return job->in_len + job->aad_len > rules->max_len ? FLAW_PAST_BACKEND_LIMIT : FLAW_NONE;
}

/* The status that a flaw earns, and its words. */
cb_status explain_flaw(enum job_flaw flaw, const struct op_rules *rules, const cb_job *job,
                       cb_error *error);

#endif
