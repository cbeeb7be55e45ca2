#include "harness/bench/interval.h"

#include <math.h>

/* The number of values below the median is binomial. For a sequential interval, the likelihood of
 * that number under a uniform prior, 1 / (count + 1), over its likelihood under a fair coin, is a
 * martingale. By Ville's inequality it ever reaches 1 / x with a chance of at most x, half of it on
 * each side. */
size_t interval_rank(size_t count, double risk, bool sequential) {
    double log_chance = -(double)count * M_LN2, tail = 0;
    size_t below = 0;
    for (; 2 * below < count; below++) {
        const double chance = exp(log_chance); /* that exactly so many are below */
        tail += chance;
        if ((sequential ? (double)(count + 1) * chance / 2 : tail) > risk) {
            break;
        }
        log_chance += log((double)(count - below) / (double)(below + 1));
    }
    return below;
}
