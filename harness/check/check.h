/* Checks a backend against a plan's cases: all of them, or as many as its time allows. */
#ifndef HARNESS_CHECK_CHECK_H
#define HARNESS_CHECK_CHECK_H

#include "harness/check/candidate.h"
#include "harness/check/plan.h"
#include "harness/check/tally.h"

struct budget {
    double seconds;        /* INFINITY runs every case */
    double finish_seconds; /* a backend that looks like finishing within this may go on */
};

/* Adds a tally for each file and operation. Every case is counted exactly once. */
void check_plan(struct candidate *candidate, const struct plan *plan, struct budget budget,
                struct tallies *tallies);

#endif
