/* What a benchmark is of: an operation, and the shape of its batch. */
#ifndef HARNESS_BENCH_POINT_H
#define HARNESS_BENCH_POINT_H

#include <cipherbed/cipherbed.h>
#include <stdbool.h>

#define SIZE_IMIX 0 /* 64, 576 and 1500 bytes at 7:4:1 */
#define IMIX_PERIOD 12

/* One row of a comparison. */
struct bench_point {
    cb_op op;
    uint64_t size; /* as asked for; RSA and modexp ignore it */
    uint64_t batch, keys, threads;
    uint64_t exponents_per_modulus; /* RSA private keys; 0 for ordinary ones */
    bool guarded;                   /* RSA private, with blinding and a fault check */
};

/* Of one job, and of the whole batch. ECB and CBC round each message up to whole blocks. */
uint64_t message_length(const struct bench_point *point, uint64_t job);
uint64_t point_bytes(const struct bench_point *point);

/* The keys in it: at most one a job, and none for SHA. */
uint64_t point_keys(const struct bench_point *point);

#endif
