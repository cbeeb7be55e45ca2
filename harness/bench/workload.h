/* What a benchmark is of, the jobs that it times, and the outputs that they must give. */
#ifndef HARNESS_BENCH_WORKLOAD_H
#define HARNESS_BENCH_WORKLOAD_H

#include "harness/ops/families.h"

#define SIZE_IMIX 0 /* 64, 576 and 1500 bytes at 7:4:1 */

/* One row of a comparison. */
struct bench_point {
    cb_op op;
    uint64_t size; /* as asked for; only a message has one */
    uint64_t batch, keys, threads;
    uint64_t exponents_per_modulus; /* see exponents_wanted */
    bool guarded;                   /* with the defences that the batch's flags can turn off */
};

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

bool has_size(cb_op op);
bool has_guard(cb_op op);

/* Of one job, and of the whole batch. A block mode rounds each message up to whole blocks. */
uint64_t message_length(const struct bench_point *point, uint64_t job);
uint64_t point_bytes(const struct bench_point *point);

/* The keys in it: at most one a job, and none if the operation takes none. */
uint64_t point_keys(const struct bench_point *point);

/* The request lives in `arena`, which starts empty. Fails only if the oracle does. */
bool workload_build(const struct bench_point *point, struct worker *oracle, struct arena *arena,
                    struct bench_request *request, cb_error *error);

#endif
