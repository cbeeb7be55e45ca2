/* The fewest cycles in which this CPU could issue an operation's essential instructions. */
#ifndef HARNESS_BENCH_FLOORS_H
#define HARNESS_BENCH_FLOORS_H

#include <jansson.h>

#include "harness/bench/workload.h"

/* Times the instructions on the worker's machine once more, and updates the result file's
 * `instructions`. `history` is an object, empty at first, that keeps the readings. */
void floors_measure(struct worker *worker, json_t *history, json_t *results);

/* For one op of the point; 0 if the CPU lacks the instructions. */
double floor_cycles(const json_t *results, const struct bench_point *point);

#endif
