/* For a peer whose library has two ways to do a job, where the CPU decides which is faster. */
#ifndef BACKENDS_RACE_H
#define BACKENDS_RACE_H

#include "clock.h"

#include <stdbool.h>

/* Times ways 0 and 1 in turn, three times each, and gives the best of each, which is never 0.
 * False as soon as a turn is. */
static inline bool race(bool (*turn)(void *context, int way), void *context, int64_t best_ns[2]) {
    best_ns[0] = best_ns[1] = INT64_MAX;
    for (int i = 0; i < 2 * 3; i++) {
        const int64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        if (!turn(context, i % 2)) {
            return false;
        }
        const int64_t elapsed = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start + 1;
        best_ns[i % 2] = elapsed < best_ns[i % 2] ? elapsed : best_ns[i % 2];
    }
    return true;
}

#endif
