/* A backend under test: runs batches on it, and carries on when it crashes or hangs. */
#ifndef HARNESS_CHECK_CANDIDATE_H
#define HARNESS_CHECK_CANDIDATE_H

#include "harness/check/pace.h"

#define INTERRUPTED "not run: interrupted"

enum ending { ENDED_WELL, ENDED_PRINTING, ENDED_CRASHED, ENDED_HUNG, ENDED_INTERRUPTED };

/* Set `worker`, which is open, and zero the rest. */
struct candidate {
    struct worker *worker;
    struct pace *paces;
    double spent_seconds; /* on batches that it survived */
    double slowest_seconds;
    bool has_printed; /* which is reported only once */
    uint32_t crashes, hangs;
};

struct ruling {
    enum judgement judgement;
    const char *why; /* unless it passed */
};

/* Why the backend will not be given this operation, or NULL. */
const char *candidate_skip_reason(struct candidate *candidate, cb_op op);

/* Runs cases that make one batch. If the worker survives, each gets a ruling, whose words are kept
 * in `arena`. `error` describes any ending but the first. */
enum ending candidate_try(struct candidate *candidate, const struct vector_case *const *cases,
                          size_t count, struct arena *arena, struct ruling *rulings,
                          cb_error *error);

/* While on, a job is taken to hang much sooner, going by how long the backend has needed so far. */
void candidate_shorten_timeout(struct candidate *candidate, bool on);

/* Counts a crash or a hang towards the limits, past which the backend is no longer run. */
void candidate_note(struct candidate *candidate, cb_op op, enum ending ending);

/* Like candidate_try, but traces a bad ending to a case, which fails, and runs the others. */
void candidate_run(struct candidate *candidate, const struct vector_case *const *cases,
                   size_t count, struct arena *arena, struct ruling *rulings);

#endif
