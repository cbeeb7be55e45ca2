/* Times a new build against an old one, at each point only until the outcome is settled. */
#ifndef HARNESS_BENCH_PAIRED_H
#define HARNESS_BENCH_PAIRED_H

#include "harness/bench/visits.h"

/* Whether both sides are still being measured there. */
bool is_pair(const struct bench_run *run, const struct point_run *at);

turn_taking take_paired_turns;

/* All the visits after the first. Fails only if the oracle does. */
bool revisit_pairs(struct bench_run *run, cb_error *error);

#endif
