/* What the instructions behind the floors cost, from readings spread over a run. */
#ifndef HARNESS_BENCH_INSTRUCTION_COSTS_H
#define HARNESS_BENCH_INSTRUCTION_COSTS_H

#include <jansson.h>

#include "harness/worker/client.h"

/* Times the instructions on the worker's machine once more, and updates the result file's
 * `instructions`. `history` is an object, empty at first, that keeps the readings. */
void instruction_costs_measure(struct worker *worker, json_t *history, json_t *results);

#endif
