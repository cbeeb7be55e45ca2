/* Times backends against each other, one point after another. docs/measuring.md has the method. */
#ifndef HARNESS_BENCH_RUN_H
#define HARNESS_BENCH_RUN_H

#include "harness/bench/workload.h"

struct bench_plan {
    struct worker *const *workers; /* open */
    size_t worker_count;
    struct worker *oracle;
    struct worker *surveyor; /* on the backends' machine, to time its instructions */
    const struct bench_point *points;
    size_t point_count;
    double seconds;       /* in all, unless the slowest batches need more */
    double extra_seconds; /* at most, after those, for figures that are still disturbed */
    /* With two workers: times only the second against the first, and at each point only until it is
     * known whether that is slower by more than `threshold`, a fraction. */
    bool paired;
    double threshold;
    bool may_skip;   /* leave out a batch that would take far more than its share */
    bool both_kinds; /* each point that has a guard is there twice, bare and guarded */
    bool emulated;   /* the workers' wall time means nothing */
    json_t *results; /* gains "measurements", "unmeasured" and "instructions" */
};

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
