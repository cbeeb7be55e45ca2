#include "harness/check/check.h"

#include <stdlib.h>

#include "harness/check/judge.h"

/* Each crash costs a search and each hang a time-out, so patience is bounded. */
#define CRASHES_FOR_AN_ALGORITHM 3
#define HANGS_FOR_A_BACKEND 2

struct scoring {
    struct tallies *tallies;
    struct tally *tally;
};

static int compare(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static int batching_order(const void *left, const void *right) {
    const struct vector_case *a = *(const struct vector_case *const *)left;
    const struct vector_case *b = *(const struct vector_case *const *)right;
    int order = compare(a->op, b->op);
    order = order ? order : compare(a->skip != NULL, b->skip != NULL);
    order = order ? order : compare(a->procedure, b->procedure);
    return order ? order : compare(a->line, b->line);
}

void check_sort(const struct vector_case **cases, size_t count) {
    qsort(cases, count, sizeof(const struct vector_case *), batching_order);
}

static void score(void *context, const struct vector_case *executed, const struct outcome *outcomes,
                  size_t count) {
    const struct scoring *scoring = context;
    cb_error why;
    switch (judge(executed, outcomes, count, &why)) {
    case JUDGED_PASSED:
        scoring->tally->passed++;
        break;
    case JUDGED_FAILED:
        tally_fail(scoring->tallies, scoring->tally, executed, why.message);
        break;
    case JUDGED_SKIPPED:
        tally_skip(scoring->tallies, scoring->tally, why.message);
        break;
    }
}

/* Why the backend will not be given this operation, or NULL. */
static const char *reason_to_spare(const struct candidate *candidate, cb_op op) {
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

/* Fails one case of a batch that the worker did not survive, and returns its place. */
static size_t blame(struct candidate *candidate, const struct vector_case *const *cases,
                    size_t count, enum worker_outcome ended, const cb_error *error,
                    struct scoring *scoring) {
    candidate->mishaps[candidate->mishap_count].algorithm = CB_OP_ALGORITHM(cases[0]->op);
    candidate->mishaps[candidate->mishap_count++].outcome = ended;
    const size_t at = ended == WORKER_CRASHED ? narrow_crash(candidate->worker, cases, &count) : 0;
    char *message = count == 1 ? xstrdup(error->message)
                               : xprintf("%s, in the batch of %zu cases that starts here",
                                         error->message, count);
    tally_fail(scoring->tallies, scoring->tally, cases[at], message);
    free(message);
    return at;
}

/* The cases have one operation, and all are in scope. */
static void run_cases(struct candidate *candidate, const struct vector_case *const *cases,
                      size_t count, struct scoring *scoring) {
    while (count > 0) {
        const char *reason = reason_to_spare(candidate, cases[0]->op);
        size_t done = 1;
        if (reason) {
            tally_skip(scoring->tallies, scoring->tally, reason);
        } else {
            cb_error error;
            done = execute_batch_length(cases, count);
            const enum worker_outcome ended =
                execute_batch(candidate->worker, cases, done, score, scoring, &error);
            if (ended != WORKER_OK) {
                const size_t at = blame(candidate, cases, done, ended, &error, scoring);
                run_cases(candidate, cases, at, scoring);
                done = at + 1;
            }
        }
        cases += done;
        count -= done;
    }
}

void check_cases(struct candidate *candidate, const char *source,
                 const struct vector_case *const *cases, size_t count, struct tallies *tallies) {
    struct scoring scoring = {tallies, NULL};
    for (size_t start = 0, end; start < count; start = end) {
        const cb_op op = cases[start]->op;
        if (!scoring.tally || scoring.tally->op != op) {
            scoring.tally = tallies_add(tallies, worker_spec(candidate->worker), source, op);
        }
        end = start + 1;
        if (cases[start]->skip) {
            tally_skip(tallies, scoring.tally, cases[start]->skip);
            continue;
        }
        while (end < count && cases[end]->op == op && !cases[end]->skip) {
            end++;
        }
        run_cases(candidate, cases + start, end - start, &scoring);
    }
}
