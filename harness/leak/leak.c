#include "harness/leak/leak.h"

#include <stdarg.h>

const char *const leak_verdict_names[] = {"not tested", "none found", "leak found"};
const char *const leak_method_names[LEAK_METHODS] = {"valgrind", "timing", "counts"};
const char *const class_names[] = {"random", "fixed", "zero",    "all-ones",
                                   "sparse", "short", "near-tag"};

struct outcome conclude(enum leak_verdict verdict, const char *format, ...) {
    char summary[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(summary, sizeof summary, format, arguments);
    va_end(arguments);
    return (struct outcome){verdict,
                            .entry = json_pack("{ss so}", "verdict", leak_verdict_names[verdict],
                                               "summary", json_text(summary))};
}

bool compares_tag(const struct leak_subject *subject) {
    return checks_tag(subject->op) &&
           cb_find_capability(worker_info(subject->worker), subject->op)->flags &
               CB_CAP_COMPARES_TAG;
}

void subject_start(const struct leak_subject *subject, struct generator *g) {
    *g = (struct generator){.prng = {subject->seed ^ (uint64_t)subject->op << 32}, .typical = true};
    generator_start(g, subject->op, family_of(subject->op)->jobs);
}

bool leak_ask(struct worker *worker, const struct leak_request *request, struct leak_result *result,
              struct outcome *outcome) {
    cb_error error = {0};
    if (worker_seek_leak(worker, request, result, &error) != WORKER_OK) {
        *outcome =
            conclude(NOT_TESTED, "%s", workers_interrupted() ? "interrupted" : error.message);
        outcome->backend_failed = !workers_interrupted();
        return false;
    }
    if (result->verdict.status != CB_OK) {
        *outcome = conclude(NOT_TESTED, "a valid job failed: %s", result->verdict.message);
    }
    return result->verdict.status == CB_OK;
}

static void flip_tag(struct generator *g, struct job *job, size_t byte) {
    job->fields[TAG] = arena_bytes(&g->arena, job->fields[TAG]);
    ((uint8_t *)job->fields[TAG].data)[byte] ^= 1;
}

/* Whether a tag matches is public, so none may. The fixed class's is wrong in its first byte, and
 * the near class's only in its last. */
bool classes_start(struct classes *classes, const struct leak_subject *subject, size_t len,
                   struct outcome *outcome) {
    struct generator *g = &classes->g;
    const bool compares = compares_tag(subject);
    cb_error error;
    subject_start(subject, g);
    if (!add_valid_jobs(g, subject->oracle, 1, len, compares, &error)) {
        *outcome = conclude(NOT_TESTED, "the oracle made no valid job: %s", error.message);
        return false;
    }
    classes->base = g->cases->job;
    classes->count = SECRET_CLASSES + compares;
    if (compares) {
        flip_tag(g, &classes->base, 0);
    }
    return true;
}

struct job class_job(struct classes *classes, size_t class) {
    struct generator *g = &classes->g;
    if (class != CLASS_NEAR_TAG) {
        return with_secrets(g, &classes->base, (enum secret_class)class);
    }
    struct job job = with_secrets(g, &g->cases->job, SECRETS_FIXED);
    flip_tag(g, &job, job.fields[TAG].len - 1);
    return job;
}

struct outcome note_held(const struct leak_subject *subject, struct outcome outcome) {
    const char *held = secrecy_of(subject->op).held;
    if (held && outcome.verdict == NONE_FOUND) {
        json_put(outcome.entry, "note", json_string(held));
    }
    return outcome;
}
