/* Cuts a failing batch down to the fewest and shortest jobs that still fail. */
#ifndef HARNESS_CROSS_SHRINK_H
#define HARNESS_CROSS_SHRINK_H

#include "harness/cross/draft.h"

struct finding {
    const struct vector_case *const *cases;
    size_t count;
    const char *why;
    enum ending ending;
    struct arena arena;
};

/* Runs the cases, and says whether anything went wrong; if so `ending` and `why` are filled in. The
 * rulings are in the finding's arena, and all are skips if the worker did not survive. */
bool finding_try(struct finding *finding, struct candidate *candidate, struct ruling **rulings);

/* `found` came of these drafted jobs. It is replaced by the smallest that was seen to fail too. */
void shrink(struct finding *found, const struct vector_case *jobs, struct candidate *candidate,
            struct candidate *oracle);

#endif
