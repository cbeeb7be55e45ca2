/* Cuts a failing batch down to the fewest and shortest jobs that still fail. */
#ifndef HARNESS_CROSS_SHRINK_H
#define HARNESS_CROSS_SHRINK_H

#include "harness/check/candidate.h"
#include "harness/ops/families.h"

struct finding {
    const struct vector_case *const *cases;
    size_t count;
    const char *why;
    enum ending ending;
    struct arena arena;
};

/* Copies of generated cases with their expected outputs, in `arena`. NULL if the oracle fails. */
const struct vector_case *const *with_outputs(struct candidate *oracle,
                                              const struct vector_case *generated, size_t count,
                                              struct arena *arena, cb_error *error);

/* Runs the cases, and says whether anything went wrong; if so `ending` and `why` are filled in. The
 * rulings are in the finding's arena, and all are skips if the worker did not survive. */
bool finding_try(struct finding *finding, struct candidate *candidate, struct ruling **rulings);

/* `found` came of these generated cases. It is replaced by the smallest that was seen to fail too.
 */
void shrink(struct finding *found, const struct vector_case *jobs, struct candidate *candidate,
            struct candidate *oracle);

#endif
