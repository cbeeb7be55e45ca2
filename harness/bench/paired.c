#include "harness/bench/paired.h"

#include <sys/param.h>

/* Laps in a visit, after the one that warms up. A point that is slow to settle is a noisy one, and
 * more laps cost less than more workers. */
#define LEAST_LAPS 4
#define MOST_LAPS 16
#define SECONDS_FOR_A_LAP 2.5e-3 /* a lap that takes longer counts as several */
#define ROUNDS_BETWEEN_RETRIES 8

bool is_pair(const struct bench_run *run, const struct point_run *at) {
    const struct series *old = &at->series[0], *new = &at->series[1];
    return old->running && new->running && series_is_measured(old) && series_is_measured(new) &&
           old->point.guarded == new->point.guarded && !run->hung[0] && !run->hung[1];
}

/* Slices of like length meet as many interrupts, and share the cost of starting as evenly. */
static void even_out_slices(struct series *old, struct series *new) {
    const uint64_t more = MAX(old->slice_batches, new->slice_batches);
    if (more <= 2 * MIN(old->slice_batches, new->slice_batches)) {
        old->slice_batches = new->slice_batches = more;
    }
}

/* Which side goes first is drawn anew for each lap, so that going first favours neither. */
void take_paired_turns(struct bench_run *run, struct point_run *at) {
    struct series *const sides = at->series;
    const size_t wanted = MIN(MAX(LEAST_LAPS, at->visits / 2), MOST_LAPS);
    for (size_t laps = 0; laps < wanted && is_pair(run, at) && !workers_interrupted();) {
        const size_t first = prng_next(&run->prng) >> 63;
        const size_t samples = sides[0].samples.count + sides[1].samples.count;
        run->lap = (struct lap){run->lap.number + 1, ANY_CPU};
        take_turn(run, at, &sides[first]);
        take_turn(run, at, &sides[!first]);
        even_out_slices(&sides[0], &sides[1]);
        laps += sides[0].samples.count + sides[1].samples.count == samples + 2;
        const double lap_seconds = sides[0].batch_seconds + sides[1].batch_seconds;
        if ((double)laps * lap_seconds > (double)wanted * SECONDS_FOR_A_LAP) {
            break;
        }
    }
}

/* Returns the state of the least settled point. */
static enum settled update_gate(struct bench_run *run) {
    const struct bench_plan *plan = run->plan;
    const struct gate gate = {plan->threshold, run->pairs};
    enum settled least = SETTLED;
    for (struct point_run *at = run->points; at < run->points + plan->point_count; at++) {
        if (is_pair(run, at)) {
            gate_update(gate, &at->gate, &at->series[1].samples, &at->series[0].samples,
                        &run->core);
            least = MIN(least, at->gate.settled);
        }
    }
    return least;
}

/* Every round has new workers, and goes to the points that are least settled. Those that wait only
 * for a whole core get a round now and then. */
bool revisit_pairs(struct bench_run *run, cb_error *error) {
    const struct bench_plan *plan = run->plan;
    for (size_t i = 0; i < plan->point_count; i++) {
        run->pairs += is_pair(run, &run->points[i]);
    }
    for (size_t round = 1;; round++) {
        const enum settled least = update_gate(run);
        if (least == SETTLED || workers_interrupted() || !has_time(run, plan->seconds)) {
            return true;
        }
        const enum settled most = round % ROUNDS_BETWEEN_RETRIES ? least : SETTLED_IF_SHARED;
        renew_workers(run);
        for (struct point_run *at = run->points;
             at < run->points + plan->point_count && has_time(run, plan->seconds); at++) {
            if (is_pair(run, at) && at->gate.settled <= most &&
                !visit(run, at, take_paired_turns, error)) {
                return false;
            }
        }
    }
}
