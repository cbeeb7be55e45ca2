/* Has a backend run cases, to check it or to answer a request. */
#ifndef HARNESS_CHECK_CHECK_H
#define HARNESS_CHECK_CHECK_H

#include "harness/check/candidate.h"
#include "harness/check/plan.h"
#include "harness/check/tally.h"

struct budget {
    double seconds;        /* INFINITY runs every case */
    double finish_seconds; /* a backend that looks like finishing within this may go on */
};

/* Runs all the cases, or as many as the time allows. Adds a tally for each file and operation, in
 * which every case is counted exactly once. */
void check_plan(struct candidate *candidate, const struct plan *plan, struct budget budget,
                struct tallies *tallies);

/* One answer for each case, in the set's arena. What is left out is counted in `tally` as skipped,
 * and what is answered as passed. NULL, naming the case, if the backend failed. */
const struct answer *answer_request(struct worker *worker, struct vector_set *set,
                                    struct tallies *tallies, struct tally *tally, cb_error *error);

#endif
