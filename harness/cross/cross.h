/* Differential testing: generated batches go to the oracle and to each backend. */
#ifndef HARNESS_CROSS_CROSS_H
#define HARNESS_CROSS_CROSS_H

#include "harness/check/tally.h"
#include "harness/cross/shrink.h"

#define MAX_KINDS 32

/* Lists the kinds of batch that suit an operation, and returns their count. */
size_t kinds_for(cb_op op, const struct kind *found[MAX_KINDS]);

/* Zeroed, but for what the caller fills in: everything down to `context`. */
struct crossing {
    uint64_t seed;
    double seconds;  /* in all; INFINITY for no limit, and then no batch is cut short */
    uint64_t rounds; /* of each kind */
    struct candidate *oracle, *candidates;
    size_t candidate_count;
    const cb_op *ops; /* to draw from, where the size that chance gives is not admitted */
    size_t op_count;
    bool (*admits_op)(void *context, cb_op op);
    bool (*admits_kind)(void *context, const char *name);
    /* Hears of each failure once it is shrunk, and returns a name for it. */
    const char *(*on_failure)(void *context, const struct candidate *candidate, const char *kind,
                              const struct finding *finding);
    void *context;

    struct tallies tallies; /* the source is "cross: " and the kind */
};

/* False, with the reason, if the oracle failed. */
bool cross_run(struct crossing *crossing, cb_error *error);

#endif
