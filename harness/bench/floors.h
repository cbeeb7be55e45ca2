/* The fewest cycles in which this CPU could issue an operation's essential instructions. */
#ifndef HARNESS_BENCH_FLOORS_H
#define HARNESS_BENCH_FLOORS_H

#include <jansson.h>

#include "harness/bench/point.h"

struct floor {
    double cycles;       /* for one op; 0 if the CPU lacks the instructions */
    const char *assumes; /* what a figure below it shows to be untrue */
};

/* From the result file's `instructions`. */
struct floor floor_of(const json_t *instructions, const struct bench_point *point);

/* Gives a measurement its floor and, if it lies below that, the reason. */
void floor_describe(json_t *measurement, struct floor floor);

#endif
