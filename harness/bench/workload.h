/* The jobs that a benchmark times, and the outputs that they must give. */
#ifndef HARNESS_BENCH_WORKLOAD_H
#define HARNESS_BENCH_WORKLOAD_H

#include "harness/bench/test_keys.h"
#include "harness/worker/client.h"

#define SIZE_IMIX 0 /* 64, 576 and 1500 bytes at 7:4:1 */

/* One row of a comparison. */
struct bench_point {
    cb_op op;
    uint64_t size; /* as asked for; RSA and modexp ignore it */
    uint64_t batch, keys, threads;
    uint64_t exponents_per_modulus; /* RSA private keys; 0 for ordinary ones */
    bool guarded;                   /* RSA private, with blinding and a fault check */
};

/* Whether the backend blinds and checks RSA private jobs by itself, as `openssl:rsa=evp` does. */
bool guards_itself(const cb_info *info);

/* How many small exponents the backend wants on one modulus, by a fact of that name; or 0. */
uint64_t exponents_wanted(const cb_info *info);

/* Of one job, and of the whole batch. ECB and CBC round each message up to whole blocks. */
uint64_t message_length(const struct bench_point *point, uint64_t job);
uint64_t point_bytes(const struct bench_point *point);

/* The keys in it: at most one a job, and none for SHA. */
uint64_t point_keys(const struct bench_point *point);

/* The request lives in `arena`. Fails only if the oracle does. */
bool workload_build(const struct bench_point *point, struct worker *oracle,
                    struct prime_cache *primes, struct arena *arena, struct bench_request *request,
                    cb_error *error);

#endif
