#include "harness/core/validate.h"

#include <endian.h>
#include <inttypes.h>

bool is_below(const uint8_t *number, cb_bytes n) {
    uint64_t borrow = 0;
    size_t end = n.len;
    for (; end >= 4; end -= 4) {
        uint32_t a, b;
        memcpy(&a, number + end - 4, 4);
        memcpy(&b, n.data + end - 4, 4);
        borrow = ((uint64_t)be32toh(a) - be32toh(b) - borrow) >> 63;
    }
    for (; end > 0; end--) {
        borrow = ((uint64_t)number[end - 1] - n.data[end - 1] - borrow) >> 63;
    }
    return borrow;
}

static bool iv_fits(enum iv_kind kind, uint64_t len) {
    if (kind == IV_NOT_EMPTY) {
        return len > 0;
    }
    return len == BLOCK_BYTES ? kind != IV_NONE : len == 0 && kind != IV_BLOCK;
}

static enum job_flaw number_flaw(const struct op_rules *rules, const cb_job *job) {
    if (rules->algorithm->key == KEY_MODEXP) {
        return job->in_len > CB_MAX_NUMBER_BYTES ? FLAW_PAST_LIMIT : FLAW_NONE;
    }
    if (job->in_len != rules->fixed_output) {
        return FLAW_NUMBER_LENGTH;
    }
    return is_below(job->in, job->key->n) ? FLAW_NONE : FLAW_NOT_BELOW_N;
}

enum job_flaw job_flaw(const struct op_rules *rules, const cb_job *job) {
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

static cb_status explain_iv(const char *op, enum iv_kind kind, uint64_t len, cb_error *error) {
    if (kind == IV_NONE) {
        return cb_fail(error, CB_BAD_IV, "%s takes no IV", op);
    }
    if (kind == IV_NOT_EMPTY) {
        return cb_fail(error, CB_BAD_IV, "%s needs an IV that is not empty; 12 bytes is usual", op);
    }
    return cb_fail(error, CB_BAD_IV, "%s needs an IV of 16 bytes, not %" PRIu64, op, len);
}

cb_status explain_flaw(enum job_flaw flaw, const struct op_rules *rules, const cb_job *job,
                       cb_error *error) {
    char op[CB_OP_NAME_SIZE] = "";
    if (error) {
        cb_op_name(rules->op, op);
    }
    switch (flaw) {
    case FLAW_NONE:
        break;
    case FLAW_KEY:
        return cb_fail(
            error, CB_BAD_KEY,
            job->key ? "the key was not prepared for %s on this backend" : "%s needs a key", op);
    case FLAW_PAST_LIMIT:
        return cb_fail(error, CB_TOO_LARGE, "an input to %s is longer than the limit of %s", op,
                       works_on_numbers(rules->algorithm) ? "8192 bits" : "1 GiB");
    case FLAW_IV:
        return explain_iv(op, rules->algorithm->iv, job->iv_len, error);
    case FLAW_TAG:
        return cb_fail(error, CB_BAD_LENGTH, "%s needs a tag of 4 to 16 bytes, not %" PRIu64, op,
                       job->tag_len);
    case FLAW_NOT_AUTHENTICATED:
        return cb_fail(error, CB_BAD_LENGTH, "%s takes no AAD and no tag", op);
    case FLAW_PARTIAL_BLOCK:
        return cb_fail(error, CB_BAD_LENGTH,
                       "%s needs an input length that is a multiple of 16 bytes, not %" PRIu64, op,
                       job->in_len);
    case FLAW_NO_ROOM:
        return cb_fail(error, CB_BAD_LENGTH, "%s needs room for %" PRIu64 " bytes, not %" PRIu64,
                       op, job_output_length(rules, job), job->out_len);
    case FLAW_NULL_POINTER:
        return cb_fail(error, CB_BAD_ARGUMENT, "a buffer that has a length is a null pointer");
    case FLAW_OVERLAP:
        return cb_fail(error, CB_BAD_ARGUMENT, "input and output overlap without coinciding");
    case FLAW_NO_CHAINING:
        return cb_fail(error, CB_BAD_ARGUMENT, "%s has no next IV", op);
    case FLAW_NUMBER_LENGTH:
        return cb_fail(error, CB_BAD_LENGTH, "%s needs an input of %" PRIu64 " bytes, not %" PRIu64,
                       op, rules->fixed_output, job->in_len);
    case FLAW_NOT_BELOW_N:
        return cb_fail(error, CB_OUT_OF_RANGE, "the RSA input is not below the modulus n");
    case FLAW_PAST_BACKEND_LIMIT:
        return cb_fail(error, CB_UNSUPPORTED, "more than %" PRIu64 " bytes is unsupported by %s",
                       rules->max_len, rules->backend->info.name);
    }
    return CB_OK;
}
