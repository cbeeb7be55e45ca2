/* Checks a backend against cases, and carries on when it crashes or hangs. */
#ifndef HARNESS_CHECK_CHECK_H
#define HARNESS_CHECK_CHECK_H

#include "harness/check/tally.h"
#include "harness/worker/client.h"

#define MAX_MISHAPS 32

/* A backend under test. Set `worker`, which is open, and zero the rest. */
struct candidate {
    struct worker *worker;
    struct {
        uint32_t algorithm;
        enum worker_outcome outcome;
    } mishaps[MAX_MISHAPS];
    size_t mishap_count;
};

/* Puts cases in the order in which they batch best. */
void check_sort(const struct vector_case **cases, size_t count);

/* Adds a tally for each run of cases with one operation. Every case is counted exactly once. */
void check_cases(struct candidate *candidate, const char *source,
                 const struct vector_case *const *cases, size_t count, struct tallies *tallies);

#endif
