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
