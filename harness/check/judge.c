#include "harness/check/execute.h"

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

static bool left_nothing(cb_bytes out, cb_error *why) {
    for (uint64_t i = 0; i < out.len; i++) {
        if (out.data[i] != 0) {
            cb_fail(why, CB_FAULT, "output is left at byte %llu after a failure",
                    (unsigned long long)i);
            return false;
        }
    }
    return true;
}

static bool is_right(const struct vector_case *c, const struct job_result *result, cb_error *why) {
    const cb_status status = result->status;
    if (*result->overrun) {
        cb_fail(why, CB_FAULT, "%s", result->overrun);
        return false;
    }
    if (c->may_be_refused && (is_refusal(status) || status == CB_BAD_PADDING)) {
        return true;
    }
    if (status != c->status) {
        cb_fail(why, CB_FAULT, "the status is \"%s\", expected \"%s\"%s%s", cb_status_name(status),
                cb_status_name(c->status), *result->message ? ": " : "", result->message);
        return false;
    }
    const cb_description d = describe(c->op);
    bool right = true;
    for (size_t i = 0; i < d.field_count && right; i++) {
        cb_bytes got = result->fields[i];
        if (c->is_truncated && got.len == job_length(&d, &c->job, i)) {
            got.len = c->job.fields[i].len;
        }
        right = !is_written(&d.fields[i]) ||
                (status == CB_OK
                     ? c->is_status_only || same(d.fields[i].noun, got, c->job.fields[i], why)
                     : !is_refusal(status) || left_nothing(got, why));
    }
    return right;
}

enum judgement judge(const struct vector_case *judged, const struct job_result *results,
                     size_t count, cb_error *why) {
    enum judgement judgement = JUDGED_PASSED;
    for (const struct job_result *result = results; result < results + count; result++) {
        cb_error wrong;
        if (result->status == CB_UNSUPPORTED && !*result->overrun) {
            judgement = JUDGED_SKIPPED;
            const bool says_so = strstr(result->message, "unsupported") != NULL;
            cb_fail(why, CB_UNSUPPORTED, "%s%s", says_so ? "" : "unsupported: ", result->message);
        } else if (!is_right(judged, result, &wrong)) {
            if (judged->in_doubt && !*result->overrun) {
                cb_fail(why, CB_UNSUPPORTED,
                        "a mismatch that a noted line of the file may explain");
                return JUDGED_SKIPPED;
            }
            cb_fail(why, CB_FAULT, "%s%s", result->in_place ? "in place, " : "", wrong.message);
            return JUDGED_FAILED;
        }
    }
    return judgement;
}
