/* Made-up RSA and modexp batches, for programs that watch how backends/aesni/rsa.c behaves.
 * The "primes" are any odd numbers: the arithmetic does the same work on those. */
#ifndef TESTS_AESNI_RSA_TRIAL_H
#define TESTS_AESNI_RSA_TRIAL_H

#include "backends/aesni/rsa.h"

enum { TRIAL_TASKS = 3, EXIT_SKIPPED = 77 };

struct trial {
    uint32_t algorithm;
    size_t p_len, q_len, exponent_len;
    size_t count; /* at most TRIAL_TASKS */
    struct {
        uint8_t p[CB_MAX_NUMBER_BYTES], q[CB_MAX_NUMBER_BYTES], q_inverse[CB_MAX_NUMBER_BYTES];
        uint8_t private_exponents[2][CB_MAX_NUMBER_BYTES];
        uint8_t in[TRIAL_TASKS][CB_MAX_NUMBER_BYTES];
    } secret;
    uint8_t n[CB_MAX_NUMBER_BYTES], e[CB_MAX_NUMBER_BYTES];
    uint8_t out[TRIAL_TASKS][CB_MAX_NUMBER_BYTES];
};

/* What the CPU has of the tier "baseline", "mulx" (with FMA) or "ifma". Exits if it lacks that. */
struct x86_features trial_features(const char *tier);

/* `settings` are "name=value", and are split in place. Exits if the kernels cannot run. */
struct aesni_rsa *trial_open(const struct x86_features *allowed, char **settings, int count);

/* Equal arguments give equal numbers. */
void trial_fill(struct trial *trial, uint32_t algorithm, size_t p_len, size_t q_len,
                size_t exponent_len, size_t count);

/* Prepares the key, runs the batch and frees the key. */
void trial_run(struct aesni_rsa *rsa, struct trial *trial);

/* Exits, saying what did not hold. */
void require(bool holds, const char *what);

#endif
