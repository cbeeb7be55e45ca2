#include "harness/check/check.h"

#include <math.h>
#include <stdlib.h>

#include "harness/util/terminal.h"

#define BATCHES_IN_A_BUDGET 64
#define LONGEST_BATCH_SECONDS 1.0

struct stratum_progress {
    size_t done;
    double spent_seconds;
    double work_left;
};

struct sampling {
    struct candidate *candidate;
    const struct plan *plan;
    struct budget budget;
    struct stratum_progress *progress; /* for each stratum */
    struct ruling *rulings;            /* for each case */
    size_t done;
    struct arena arena;
};

static const struct vector_case *case_in_stratum(const struct sampling *s, size_t stratum,
                                                 size_t at) {
    return s->plan->cases[s->plan->strata[stratum].order[at]].vector;
}

static struct pace *pace_in_stratum(const struct sampling *s, size_t stratum) {
    return pace_of(&s->candidate->paces, s->plan->strata[stratum].op);
}

static bool is_open(const struct sampling *s, size_t stratum) {
    return s->progress[stratum].done < s->plan->strata[stratum].count &&
           !candidate_skip_reason(s->candidate, s->plan->strata[stratum].op);
}

static double predict(const struct sampling *s, size_t stratum, double work) {
    const struct pace *pace = pace_in_stratum(s, stratum);
    const double trips = s->plan->strata[stratum].is_chained ? MONTE_CARLO_ROUNDS : 0;
    return fmax(pace_predict(pace, work), trips * pace->quickest_seconds);
}

static double seconds_left(const struct sampling *s) {
    double to_finish = s->candidate->spent_seconds;
    for (size_t stratum = 0; stratum < s->plan->stratum_count; stratum++) {
        to_finish += is_open(s, stratum) ? predict(s, stratum, s->progress[stratum].work_left) : 0;
    }
    const bool may_finish = to_finish <= s->budget.finish_seconds;
    return (may_finish ? INFINITY : s->budget.seconds) - s->candidate->spent_seconds;
}

/* Every operation is reached, even past the budget, unless one case would take half of that. */
static bool is_owed(const struct sampling *s, size_t stratum) {
    return s->plan->strata[stratum].opens_op && s->progress[stratum].done == 0;
}

static bool is_affordable(const struct sampling *s, size_t stratum, double left) {
    const double seconds =
        predict(s, stratum, case_work(case_in_stratum(s, stratum, s->progress[stratum].done)));
    if (is_owed(s, stratum)) {
        return seconds <= s->budget.seconds / 2;
    }
    /* The first batch may have paid for the backend's set-up, so it gets a second chance. */
    const bool retrial = pace_in_stratum(s, stratum)->batches == 1 && s->progress[stratum].done > 0;
    return left > 0 && (retrial || seconds <= left / 2);
}

/* Time is shared evenly among algorithms, and within one among its strata. */
static bool goes_before(const struct sampling *s, size_t stratum, size_t other) {
    if (is_owed(s, stratum) != is_owed(s, other)) {
        return is_owed(s, stratum);
    }
    const struct pace *pace = pace_in_stratum(s, stratum), *other_pace = pace_in_stratum(s, other);
    return pace == other_pace
               ? s->progress[stratum].spent_seconds < s->progress[other].spent_seconds
               : pace->spent_seconds < other_pace->spent_seconds;
}

static bool choose_stratum(const struct sampling *s, size_t *chosen) {
    const double left = seconds_left(s);
    bool found = false;
    for (size_t stratum = 0; stratum < s->plan->stratum_count && !workers_interrupted();
         stratum++) {
        if (is_open(s, stratum) && (is_affordable(s, stratum, left) || isinf(left)) &&
            (!found || goes_before(s, stratum, *chosen))) {
            *chosen = stratum;
            found = true;
        }
    }
    return found;
}

static size_t batch_length(const struct sampling *s, size_t stratum) {
    if (s->plan->strata[stratum].is_one_batch) {
        return s->plan->strata[stratum].count;
    }
    const double seconds = fmin(s->budget.seconds / BATCHES_IN_A_BUDGET, LONGEST_BATCH_SECONDS);
    const struct pace *pace = pace_in_stratum(s, stratum);
    /* Chained cases advance side by side, so many cost little more than one. */
    const double allowance = s->plan->strata[stratum].is_chained && pace->batches > 0
                                 ? fmax(seconds, predict(s, stratum, 0)) / pace->seconds_per_work
                                 : pace_allowance(pace, seconds);
    const struct vector_case *cases[MAX_BATCH_CASES];
    const size_t done = s->progress[stratum].done;
    size_t count = 0;
    double work = 0;
    for (; count < MAX_BATCH_CASES && done + count < s->plan->strata[stratum].count; count++) {
        cases[count] = case_in_stratum(s, stratum, done + count);
        work += case_work(cases[count]);
        if (count > 0 && work > allowance) {
            break;
        }
    }
    return execute_batch_length(cases, count);
}

static int ascending(const void *left, const void *right) {
    const size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return (a > b) - (a < b);
}

static void run_batch(struct sampling *s, size_t stratum) {
    struct stratum_progress *progress = &s->progress[stratum];
    const size_t count = batch_length(s, stratum);
    size_t indices[MAX_BATCH_CASES];
    const struct vector_case *cases[MAX_BATCH_CASES];
    struct ruling rulings[MAX_BATCH_CASES];
    for (size_t i = 0; i < count; i++) {
        indices[i] = s->plan->strata[stratum].order[progress->done++];
    }
    qsort(indices, count, sizeof *indices, ascending); /* neighbours share keys */
    for (size_t i = 0; i < count; i++) {
        cases[i] = s->plan->cases[indices[i]].vector;
        progress->work_left -= case_work(cases[i]);
    }
    const double before = s->candidate->spent_seconds;
    candidate_run(s->candidate, cases, count, &s->arena, rulings);
    progress->spent_seconds += s->candidate->spent_seconds - before;
    for (size_t i = 0; i < count; i++) {
        s->rulings[indices[i]] = rulings[i];
    }
    s->done += count;
}

/* The worst ruling on a case and the checkpoints that continue it, and the one that got it. */
static size_t worst_part(const struct sampling *s, size_t first) {
    static const int badness[] = {[JUDGED_PASSED] = 0, [JUDGED_SKIPPED] = 1, [JUDGED_FAILED] = 2};
    size_t worst = first;
    for (size_t i = first + 1; i < s->plan->count && s->plan->cases[i].vector->continues; i++) {
        worst = badness[s->rulings[i].judgement] > badness[s->rulings[worst].judgement] ? i : worst;
    }
    return worst;
}

static void count_case(const struct sampling *s, size_t index, struct tallies *tallies,
                       struct tally *tally, struct coverage *coverage) {
    const struct vector_case *c = s->plan->cases[index].vector;
    const struct ruling *ruling = &s->rulings[index];
    const char *why = ruling->why;
    if (c->skip) {
        tally_out_of_scope(tallies, tally, c->skip);
        return;
    }
    if (ruling->judgement == JUDGED_PASSED) {
        tally->passed++;
    } else if (ruling->judgement == JUDGED_FAILED) {
        tally_fail(tallies, tally, c, why);
    } else {
        why = why ? why : candidate_skip_reason(s->candidate, c->op);
        why = why ? why : workers_interrupted() ? INTERRUPTED : NULL;
        tally_skip(tallies, tally, why ? why : NOT_SAMPLED);
    }
    coverage->cases_reached += ruling->judgement != JUDGED_SKIPPED;
    coverage->cases += ruling->judgement != JUDGED_SKIPPED || !why;
}

static void count_strata(const struct sampling *s, struct coverage *coverage) {
    bool op_reached = false;
    for (size_t i = 0; i < s->plan->stratum_count; i++) {
        const struct stratum *stratum = &s->plan->strata[i];
        if (candidate_skip_reason(s->candidate, stratum->op)) {
            continue;
        }
        for (size_t at = 0; at < stratum->count; at++) {
            const bool opens_group = s->plan->cases[stratum->order[at]].turn[0] == 0;
            coverage->groups += opens_group;
            coverage->groups_reached += opens_group && at < s->progress[i].done;
        }
        op_reached |= s->progress[i].done > 0;
        if (i + 1 == s->plan->stratum_count || stratum[1].op != stratum->op) {
            coverage->ops++;
            coverage->ops_reached += op_reached;
            op_reached = false;
        }
    }
}

static void count_rulings(const struct sampling *s, struct tallies *tallies) {
    struct coverage coverage = {.backend = worker_spec(s->candidate->worker)};
    struct tally *tally = NULL;
    for (size_t i = 0; i < s->plan->count; i++) {
        const struct planned_case *c = &s->plan->cases[i];
        if (!tally || c->file != c[-1].file || c->vector->op != tally->op) {
            tally = tallies_add(tallies, coverage.backend, c->source, c->vector->op);
        }
        if (!c->vector->continues) {
            count_case(s, worst_part(s, i), tallies, tally, &coverage);
        }
    }
    count_strata(s, &coverage);
    tallies_add_coverage(tallies, coverage);
}

void check_plan(struct candidate *candidate, const struct plan *plan, struct budget budget,
                struct tallies *tallies) {
    struct sampling s = {.candidate = candidate, .plan = plan, .budget = budget};
    s.progress = arena_alloc(&s.arena, plan->stratum_count, sizeof *s.progress);
    s.rulings = arena_alloc(&s.arena, plan->count, sizeof *s.rulings);
    for (size_t stratum = 0; stratum < plan->stratum_count; stratum++) {
        for (size_t at = 0; at < plan->strata[stratum].count; at++) {
            s.progress[stratum].work_left += case_work(case_in_stratum(&s, stratum, at));
        }
    }
    for (size_t stratum = 0; choose_stratum(&s, &stratum);) {
        const double fraction =
            fmax((double)s.done / (double)plan->count, candidate->spent_seconds / budget.seconds);
        progress_show(fmin(fraction, 1), "checking %s", worker_spec(candidate->worker));
        run_batch(&s, stratum);
    }
    count_rulings(&s, tallies);
    arena_free(&s.arena);
}
