/* The fewest cycles in which this CPU could issue an operation's essential instructions. */
#ifndef HARNESS_BENCH_FLOORS_H
#define HARNESS_BENCH_FLOORS_H

#include <jansson.h>

#include "harness/bench/workload.h"

/* Times the instructions on the worker's machine, and keeps each one's best so far in the result
 * file's `instructions`. A worker that fails leaves them as they were. */
void floors_measure(struct worker *worker, json_t *results);

/* For one op of the point; 0 if the CPU lacks the instructions. */
double floor_cycles(const json_t *results, const struct bench_point *point);

#endif
