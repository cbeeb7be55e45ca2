/* The jobs that a benchmark times, and the outputs that they must give. */
#ifndef HARNESS_BENCH_WORKLOAD_H
#define HARNESS_BENCH_WORKLOAD_H

#include "harness/bench/point.h"
#include "harness/bench/test_keys.h"
#include "harness/worker/client.h"

/* Whether the backend blinds and checks RSA private jobs by itself, as `openssl:rsa=evp` does. */
bool guards_itself(const cb_info *info);

/* How many small exponents the backend wants on one modulus, by a fact of that name; or 0. */
uint64_t exponents_wanted(const cb_info *info);

/* The primes are zeroed at first, and their arena is to be freed. */
struct workload_source {
    struct worker *oracle;
    struct prime_cache primes;
};

/* The request lives in `arena`. Fails only if the oracle does. */
bool workload_build(const struct bench_point *point, struct workload_source *source,
                    struct arena *arena, struct bench_request *request, cb_error *error);

#endif
