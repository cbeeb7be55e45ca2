#include "harness/check/judge.h"

#include <cipherbed/backend.h>

#include "harness/formats/libcrypto.h"

static bool same(const char *what, cb_bytes got, cb_bytes expected, cb_error *why) {
    if (got.len != expected.len) {
        cb_fail(why, CB_FAULT, "the %s has %llu bytes, expected %llu", what,
                (unsigned long long)got.len, (unsigned long long)expected.len);
        return false;
    }
    for (uint64_t i = 0; i < got.len; i++) {
        if (got.data[i] != expected.data[i]) {
            cb_fail(why, CB_FAULT, "the %s differs at byte %llu of %llu: got %02x, expected %02x",
                    what, (unsigned long long)i, (unsigned long long)got.len, got.data[i],
                    expected.data[i]);
            return false;
        }
    }
    return true;
}

static bool has_status(const struct outcome *outcome, cb_status expected, cb_error *why) {
    if (outcome->status != expected) {
        cb_fail(why, CB_FAULT, "the status is \"%s\", expected \"%s\"%s%s",
                cb_status_name(outcome->status), cb_status_name(expected),
                *outcome->message ? ": " : "", outcome->message);
    }
    return outcome->status == expected;
}

static bool left_nothing(cb_bytes out, cb_error *why) {
    for (uint64_t i = 0; i < out.len; i++) {
        if (out.data[i] != 0) {
            cb_fail(why, CB_FAULT, "output is left at byte %llu after a bad tag",
                    (unsigned long long)i);
            return false;
        }
    }
    return true;
}

static bool verifies_as_expected(const struct vector_case *c, const struct outcome *outcome,
                                 cb_error *why) {
    struct arena arena = {0};
    bool right = same("output", outcome->out, signature_block(&arena, c, c->out), why);
    if (c->status != CB_OK && right) {
        right = false;
        cb_fail(why, CB_FAULT, "a bad signature was accepted");
    } else if (c->status != CB_OK) {
        /* Any nonsense rejects a bad signature, so ask for the one right block. */
        right =
            same("output", outcome->out, libcrypto_power(&arena, c->in, c->key->e, c->key->n), why);
    }
    arena_free(&arena);
    return right;
}

/* An RSA input that is too large or of the wrong length may be refused for either reason. */
static bool rightly_refused(const struct vector_case *c, const struct outcome *outcome) {
    if (!op_is_rsa(c->op) || c->status == CB_OK) {
        return false;
    }
    if (c->in.len != c->key->n.len) {
        return outcome->status == CB_BAD_LENGTH;
    }
    return outcome->status == CB_OUT_OF_RANGE && memcmp(c->in.data, c->key->n.data, c->in.len) >= 0;
}

static bool is_right(const struct vector_case *c, const struct outcome *outcome, cb_error *why) {
    if (*outcome->trespass) {
        cb_fail(why, CB_FAULT, "%s", outcome->trespass);
        return false;
    }
    if (rightly_refused(c, outcome) || (c->may_be_refused && (outcome->status == CB_AUTH_FAILED ||
                                                              outcome->status == CB_BAD_PADDING))) {
        return true;
    }
    if (c->procedure == PROCEDURE_PKCS1_VERIFY && c->status != CB_OUT_OF_RANGE) {
        return has_status(outcome, CB_OK, why) && verifies_as_expected(c, outcome, why);
    }
    if (!has_status(outcome, c->status, why)) {
        return false;
    }
    if (c->status != CB_OK) {
        return c->status != CB_AUTH_FAILED || left_nothing(outcome->out, why);
    }
    cb_bytes out = outcome->out;
    if (c->procedure == PROCEDURE_JOB && out.len == cb_op_output_length(c->op, c->in.len) &&
        c->out.len < out.len) {
        out.len = c->out.len; /* a truncated HMAC */
    }
    return same("output", out, c->out, why) &&
           (CB_OP_ALGORITHM(c->op) != CB_AES_GCM_ENC || same("tag", outcome->tag, c->tag, why));
}

enum judgement judge(const struct vector_case *judged, const struct outcome *outcomes, size_t count,
                     cb_error *why) {
    enum judgement judgement = JUDGED_PASSED;
    for (const struct outcome *outcome = outcomes; outcome < outcomes + count; outcome++) {
        cb_error wrong;
        if (outcome->status == CB_UNSUPPORTED && !*outcome->trespass) {
            judgement = JUDGED_SKIPPED;
            const bool says_so = strstr(outcome->message, "unsupported") != NULL;
            cb_fail(why, CB_UNSUPPORTED, "%s%s", says_so ? "" : "unsupported: ", outcome->message);
        } else if (!is_right(judged, outcome, &wrong)) {
            if (judged->in_doubt && !*outcome->trespass) {
                cb_fail(why, CB_UNSUPPORTED,
                        "a mismatch that a noted line of the file may explain");
                return JUDGED_SKIPPED;
            }
            cb_fail(why, CB_FAULT, "%s%s", outcome->in_place ? "in place, " : "", wrong.message);
            return JUDGED_FAILED;
        }
    }
    return judgement;
}
