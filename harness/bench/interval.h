/* A confidence interval for a median, from the sign test. It assumes only that the values are
 * independent, so a few wild ones do it no harm. */
#ifndef HARNESS_BENCH_INTERVAL_H
#define HARNESS_BENCH_INTERVAL_H

#include <stdbool.h>
#include <stddef.h>

/* Of `count` sorted values, the n-th from one end bounds the median on that side, but for a chance
 * of `risk`. Returns that n, or 0 if there are too few values.
 *
 * A `sequential` bound lies further out. Its risk is that of ever missing while the values come in,
 * so one may look after each and stop at will. */
size_t interval_rank(size_t count, double risk, bool sequential);

#endif
