/* Times backends against each other, one point after another. docs/measuring.md has the method. */
#ifndef HARNESS_BENCH_CONTEST_H
#define HARNESS_BENCH_CONTEST_H

#include <jansson.h>

#include "harness/bench/workload.h"

struct contest {
    struct worker *const *workers; /* open */
    size_t worker_count;
    struct worker *oracle;
    struct worker *surveyor; /* on the backends' machine, to time its instructions */
    const struct bench_point *points;
    size_t point_count;
    double seconds;  /* in all, unless the slowest batches need more */
    bool may_skip;   /* leave out a batch that would take far more than its share */
    bool both_kinds; /* each RSA private point is there twice, bare and guarded */
    bool emulated;   /* the workers' wall time means nothing */
    json_t *results; /* gains "measurements", "unmeasured" and "instructions" */
};

enum contest_outcome {
    CONTEST_OVER,
    CONTEST_LACKED_RESOURCES, /* at some point, which is listed under "unmeasured" */
    CONTEST_ORACLE_FAILED
};

/* Once the workers are interrupted, it records the figures so far and returns. */
enum contest_outcome contest_run(const struct contest *contest, cb_error *error);

#endif
