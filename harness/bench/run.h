/* Times backends against each other, one point after another. docs/measuring.md has the method. */
#ifndef HARNESS_BENCH_RUN_H
#define HARNESS_BENCH_RUN_H

#include "harness/bench/workload.h"

enum bench_outcome {
    BENCH_DONE,
    BENCH_LACKED_RESOURCES, /* at some point, which is listed under "unmeasured" */
    BENCH_ORACLE_FAILED
};

/* Once the workers are interrupted, it records the figures so far and returns. */
enum bench_outcome run_benchmark(const struct bench_plan *plan, cb_error *error);

/* Prints a result file's measurements, a table for each clock, and what got no figure. */
void print_measurements(const json_t *results, bool with_counters, FILE *out);

/* One line on how many figures had no core to themselves, and what to do about it. */
void print_disturbed(const json_t *results, double seconds, FILE *out);

#endif
