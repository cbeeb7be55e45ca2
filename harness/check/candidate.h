/* A backend under test: runs batches on it, and carries on when it crashes or hangs. */
#ifndef HARNESS_CHECK_CANDIDATE_H
#define HARNESS_CHECK_CANDIDATE_H

#include "harness/check/judge.h"
#include "harness/check/pace.h"

#define MAX_MISHAPS 32

/* Set `worker`, which is open, and zero the rest. */
struct candidate {
    struct worker *worker;
    struct paces paces;
    double spent_seconds; /* on batches that it survived */
    struct {
        uint32_t algorithm;
        enum worker_outcome outcome;
    } mishaps[MAX_MISHAPS];
    size_t mishap_count;
};

struct ruling {
    enum judgement judgement;
    const char *why; /* unless it passed */
};

/* Why the backend will not be given this operation, or NULL. */
const char *candidate_spares(const struct candidate *candidate, cb_op op);

/* Runs cases that make one batch, and rules on each. The words are kept in `arena`. */
void candidate_run(struct candidate *candidate, const struct vector_case *const *cases,
                   size_t count, struct arena *arena, struct ruling *rulings);

#endif
