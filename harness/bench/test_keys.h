/* RSA keys for benchmarks: the same on every machine, and therefore no secret. */
#ifndef HARNESS_BENCH_TEST_KEYS_H
#define HARNESS_BENCH_TEST_KEYS_H

#include <cipherbed/cipherbed.h>

#include "harness/util/memory.h"
#include "harness/util/prng.h"

/* Zeroed at first. Keeps the primes that it has found, until its arena is freed. */
struct prime_cache {
    struct arena arena;
    struct cached_prime *primes;
};

extern const cb_bytes usual_public_exponent; /* 65537 */

/* A number of exactly `bits` bits, and odd. */
cb_bytes random_odd_number(struct arena *arena, struct prng *prng, uint32_t bits);

/* The index-th private key of that size, as n, e, p and q. Every index has its own modulus, but
 * keys share primes, so that k of them cost only twice the root of k searches. */
cb_key_material rsa_test_key(struct prime_cache *cache, struct arena *arena, uint32_t bits,
                             uint64_t index);

/* The same, except that every `exponents` keys in turn share a modulus, and have the first odd
 * primes for their public exponents. */
enum { MAX_EXPONENTS_PER_MODULUS = 16 };
cb_key_material rsa_shared_test_key(struct prime_cache *cache, struct arena *arena, uint32_t bits,
                                    uint64_t index, uint64_t exponents);

#endif
