#include "harness/check/candidate.h"

#include <string.h>

#include "harness/util/time.h"

/* Each crash costs a search and each hang two time-outs, so patience is bounded. */
#define CRASHES_FOR_AN_ALGORITHM 3
#define HANGS_FOR_A_BACKEND 2

const char *candidate_spares(const struct candidate *candidate, cb_op op) {
    if (!cb_find_capability(worker_info(candidate->worker), op)) {
        return "unsupported operation";
    }
    size_t crashes = 0, hangs = 0;
    for (size_t i = 0; i < candidate->mishap_count; i++) {
        const bool hung = candidate->mishaps[i].outcome == WORKER_HUNG;
        const bool here = candidate->mishaps[i].algorithm == CB_OP_ALGORITHM(op);
        hangs += hung;
        crashes += here;
        if (hangs == HANGS_FOR_A_BACKEND || (hung && here)) {
            return "not run: the backend hung";
        }
    }
    return crashes >= CRASHES_FOR_AN_ALGORITHM || candidate->mishap_count == MAX_MISHAPS
               ? "not run: the backend keeps crashing"
               : NULL;
}

struct scoring {
    struct arena *arena;
    struct ruling *next;
    double work;
};

static void score(void *context, const struct vector_case *executed, const struct outcome *outcomes,
                  size_t count) {
    struct scoring *scoring = context;
    cb_error why;
    struct ruling *ruling = scoring->next++;
    *ruling = (struct ruling){judge(executed, outcomes, count, &why), NULL};
    if (ruling->judgement != JUDGED_PASSED) {
        ruling->why = arena_copy(scoring->arena, why.message, strlen(why.message));
    }
    const cb_status status = outcomes[0].status;
    if (status == CB_OK || status == CB_AUTH_FAILED || status == CB_BAD_PADDING) {
        scoring->work += case_work(executed);
    }
}

/* Halves a batch that crashed for as long as a half crashes too. Returns where the rest starts. */
static size_t narrow_crash(struct worker *worker, const struct vector_case *const *cases,
                           size_t *count) {
    size_t start = 0;
    cb_error unused;
    while (*count > 1) {
        const size_t half = *count / 2;
        enum worker_outcome ended = execute_batch(worker, cases + start, half, NULL, NULL, &unused);
        if (ended == WORKER_CRASHED) {
            *count = half;
        } else if (ended == WORKER_OK && execute_batch(worker, cases + start + half, *count - half,
                                                       NULL, NULL, &unused) == WORKER_CRASHED) {
            start += half;
            *count -= half;
        } else {
            break;
        }
    }
    return start;
}

/* Halving would wait out a time-out at every step; one case at a time waits for only one. */
static size_t narrow_hang(struct worker *worker, const struct vector_case *const *cases,
                          size_t *count) {
    cb_error unused;
    for (size_t i = 0; *count > 1 && i < *count; i++) {
        if (execute_batch(worker, cases + i, 1, NULL, NULL, &unused) != WORKER_OK) {
            *count = 1;
            return i;
        }
    }
    return 0;
}

void candidate_run(struct candidate *candidate, const struct vector_case *const *cases,
                   size_t count, struct arena *arena, struct ruling *rulings) {
    if (count == 0) {
        return;
    }
    const cb_op op = cases[0]->op;
    const char *reason = candidate_spares(candidate, op);
    if (reason) {
        for (size_t i = 0; i < count; i++) {
            rulings[i] = (struct ruling){JUDGED_SKIPPED, reason};
        }
        return;
    }
    cb_error error;
    struct scoring scoring = {arena, rulings, 0};
    const uint64_t start = now_ns();
    const enum worker_outcome ended =
        execute_batch(candidate->worker, cases, count, score, &scoring, &error);
    if (ended == WORKER_OK) {
        const double seconds = seconds_since(start);
        const bool typical = cases[0]->procedure != PROCEDURE_MONTE_CARLO;
        pace_learn(pace_of(&candidate->paces, op), typical ? scoring.work : 0, seconds);
        candidate->spent_seconds += seconds;
        return;
    }
    candidate->mishaps[candidate->mishap_count].algorithm = CB_OP_ALGORITHM(op);
    candidate->mishaps[candidate->mishap_count++].outcome = ended;
    size_t needed = count;
    const size_t at =
        (ended == WORKER_HUNG ? narrow_hang : narrow_crash)(candidate->worker, cases, &needed);
    rulings[at] = (struct ruling){
        JUDGED_FAILED, needed == 1
                           ? arena_printf(arena, "%s", error.message)
                           : arena_printf(arena, "%s, in a batch of %zu cases that starts here",
                                          error.message, needed)};
    candidate_run(candidate, cases, at, arena, rulings);
    candidate_run(candidate, cases + at + 1, count - at - 1, arena, rulings + at + 1);
}
