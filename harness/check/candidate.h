/* A backend under test: runs batches on it, and carries on when it crashes or hangs. */
#ifndef HARNESS_CHECK_CANDIDATE_H
#define HARNESS_CHECK_CANDIDATE_H

#include "harness/check/judge.h"
#include "harness/check/pace.h"

#define MAX_MISHAPS 32
#define INTERRUPTED "not run: interrupted"

enum ending { ENDED_WELL, ENDED_CHATTERING, ENDED_CRASHED, ENDED_HUNG, ENDED_INTERRUPTED };

/* Set `worker`, which is open, and zero the rest. */
struct candidate {
    struct worker *worker;
    struct paces paces;
    double spent_seconds; /* on batches that it survived */
    double slowest_seconds;
    bool has_chattered; /* which is reported only once */
    struct {
        uint32_t algorithm;
        enum ending ending;
    } mishaps[MAX_MISHAPS];
    size_t mishap_count;
};

struct ruling {
    enum judgement judgement;
    const char *why; /* unless it passed */
};

/* Why the backend will not be given this operation, or NULL. */
const char *candidate_spares(const struct candidate *candidate, cb_op op);

/* Runs cases that make one batch. If the worker survives, each gets a ruling, whose words are kept
 * in `arena`. `error` describes any ending but the first. */
enum ending candidate_try(struct candidate *candidate, const struct vector_case *const *cases,
                          size_t count, struct arena *arena, struct ruling *rulings,
                          cb_error *error);

/* While on, a job is taken to hang much sooner, going by how long the backend has needed so far. */
void candidate_hurry(struct candidate *candidate, bool on);

/* Counts a bad ending against the backend's patience. */
void candidate_note(struct candidate *candidate, cb_op op, enum ending ending);

/* Like candidate_try, but traces a bad ending to a case, which fails, and runs the others. */
void candidate_run(struct candidate *candidate, const struct vector_case *const *cases,
                   size_t count, struct arena *arena, struct ruling *rulings);

#endif
