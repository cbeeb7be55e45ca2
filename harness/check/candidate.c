#include "harness/check/candidate.h"

#include <math.h>
#include <string.h>

#include "harness/util/time.h"

/* Each crash costs a search and each hang two time-outs, so both are limited. */
#define CRASHES_FOR_AN_ALGORITHM 3
#define CRASHES_FOR_A_BACKEND 32
#define HANGS_FOR_A_BACKEND 2

const char *candidate_skip_reason(struct candidate *candidate, cb_op op) {
    const struct pace *pace = pace_of(&candidate->paces, op);
    return !cb_find_capability(worker_info(candidate->worker), op)  ? "unsupported operation"
           : pace->hangs || candidate->hangs >= HANGS_FOR_A_BACKEND ? "not run: the backend hung"
           : pace->crashes >= CRASHES_FOR_AN_ALGORITHM ||
                   candidate->crashes >= CRASHES_FOR_A_BACKEND
               ? "not run: the backend keeps crashing"
               : NULL;
}

struct scoring {
    struct arena *arena;
    struct ruling *next;
    double work;
};

static void score(void *context, const struct vector_case *executed,
                  const struct job_result *results, size_t count) {
    struct scoring *scoring = context;
    cb_error why;
    struct ruling *ruling = scoring->next++;
    *ruling = (struct ruling){judge(executed, results, count, &why), NULL};
    if (ruling->judgement != JUDGED_PASSED) {
        ruling->why = arena_copy(scoring->arena, why.message, strlen(why.message));
    }
    const cb_status status = results[0].status;
    if (status == CB_OK || is_refusal(status) || status == CB_BAD_PADDING) {
        scoring->work += case_work(executed);
    }
}

enum ending candidate_try(struct candidate *candidate, const struct vector_case *const *cases,
                          size_t count, struct arena *arena, struct ruling *rulings,
                          cb_error *error) {
    struct scoring scoring = {arena, rulings, 0};
    const uint64_t start = now_ns();
    const enum worker_outcome ended =
        execute_batch(candidate->worker, cases, count, score, &scoring, error);
    if (ended != WORKER_OK) {
        return workers_interrupted()  ? ENDED_INTERRUPTED
               : ended == WORKER_HUNG ? ENDED_HUNG
                                      : ENDED_CRASHED;
    }
    const double seconds = seconds_since(start);
    const bool typical = !cases[0]->is_chained;
    pace_learn(pace_of(&candidate->paces, cases[0]->op), typical ? scoring.work : 0, seconds);
    candidate->spent_seconds += seconds;
    candidate->slowest_seconds = fmax(candidate->slowest_seconds, seconds);
    return *error->message && !candidate->has_printed ? ENDED_PRINTING : ENDED_WELL;
}

void candidate_shorten_timeout(struct candidate *candidate, bool on) {
    worker_shorten_timeout(candidate->worker, on ? ceil(1 + 10 * candidate->slowest_seconds) : 0);
}

void candidate_note(struct candidate *candidate, cb_op op, enum ending ending) {
    candidate->has_printed |= ending == ENDED_PRINTING;
    struct pace *pace = pace_of(&candidate->paces, op);
    candidate->crashes += ending == ENDED_CRASHED;
    candidate->hangs += ending == ENDED_HUNG;
    pace->crashes += ending == ENDED_CRASHED;
    pace->hangs += ending == ENDED_HUNG;
}

/* Some of a batch's cases, which end as badly as the whole did. */
struct suspects {
    struct candidate *candidate;
    const struct vector_case *const *cases;
    size_t start, count;
    enum ending ending;
    cb_error error;
};

static bool narrow_to(struct suspects *suspects, size_t start, size_t count) {
    struct arena arena = {0};
    cb_error error;
    const bool same = candidate_try(suspects->candidate, suspects->cases + start, count, &arena,
                                    arena_alloc(&arena, count, sizeof(struct ruling)),
                                    &error) == suspects->ending;
    arena_free(&arena);
    if (same) {
        suspects->start = start;
        suspects->count = count;
        suspects->error = suspects->ending == ENDED_HUNG ? suspects->error : error;
    }
    return same;
}

static void narrow(struct suspects *s) {
    if (s->ending == ENDED_HUNG) {
        /* Halving would wait out a time-out at every step; one case at a time waits for one. */
        candidate_shorten_timeout(s->candidate, true);
        for (size_t i = 0; s->count > 1 && i < s->count && !workers_interrupted(); i++) {
            narrow_to(s, i, 1);
        }
        candidate_shorten_timeout(s->candidate, false);
        return;
    }
    while (s->count > 1 && (narrow_to(s, s->start, s->count / 2) ||
                            narrow_to(s, s->start + s->count / 2, s->count - s->count / 2))) {
    }
}

void candidate_run(struct candidate *candidate, const struct vector_case *const *cases,
                   size_t count, struct arena *arena, struct ruling *rulings) {
    if (count == 0) {
        return;
    }
    const char *reason =
        workers_interrupted() ? INTERRUPTED : candidate_skip_reason(candidate, cases[0]->op);
    for (size_t i = 0; i < count; i++) {
        rulings[i] = (struct ruling){JUDGED_SKIPPED, reason ? reason : INTERRUPTED};
    }
    struct suspects s = {.candidate = candidate, .cases = cases, .count = count};
    s.ending =
        reason ? ENDED_WELL : candidate_try(candidate, cases, count, arena, rulings, &s.error);
    if (s.ending == ENDED_WELL || s.ending == ENDED_INTERRUPTED) {
        return;
    }
    narrow(&s);
    candidate_note(candidate, cases[0]->op, s.ending);
    rulings[s.start] = (struct ruling){
        JUDGED_FAILED, s.count == 1
                           ? arena_printf(arena, "%s", s.error.message)
                           : arena_printf(arena, "%s, in a batch of %zu cases that starts here",
                                          s.error.message, s.count)};
    if (s.ending != ENDED_PRINTING) {
        const size_t next = s.start + 1;
        candidate_run(candidate, cases, s.start, arena, rulings);
        candidate_run(candidate, cases + next, count - next, arena, rulings + next);
    }
}
