#include "harness/bench/test_keys.h"

#include <math.h>
#include <openssl/bn.h>
#include <stdbool.h>
#include <stdlib.h>

#include "harness/formats/libcrypto.h"

#define PUBLIC_EXPONENT 65537
#define SIEVE_SPAN 32768 /* odd candidates at a time */
#define SIEVE_BOUND 65536

struct cached_prime {
    struct cached_prime *next;
    uint32_t bits;
    uint64_t seed, small_exponents;
    cb_bytes value;
};

const cb_bytes usual_public_exponent = {(const uint8_t *)"\x01\x00\x01", 3};

static const uint8_t odd_primes[MAX_EXPONENTS_PER_MODULUS] = {3,  5,  7,  11, 13, 17, 19, 23,
                                                              29, 31, 37, 41, 43, 47, 53, 59};

cb_bytes random_odd_number(struct arena *arena, struct prng *prng, uint32_t bits) {
    const size_t len = (bits + 7) / 8;
    uint8_t *data = arena_alloc(arena, len, 1);
    prng_fill(prng, data, len);
    data[0] = (uint8_t)((data[0] | 0x80) >> (8 * len - bits));
    data[len - 1] |= 1;
    return (cb_bytes){data, len};
}

/* Marks each i for which start + 2i has a small factor. */
static void sieve(const BIGNUM *start, bool *composite) {
    bool *small_composite = xcalloc(SIEVE_BOUND, sizeof(bool));
    for (uint64_t prime = 3; prime < SIEVE_BOUND; prime += 2) {
        if (small_composite[prime]) {
            continue;
        }
        for (uint64_t multiple = prime * prime; multiple < SIEVE_BOUND; multiple += prime) {
            small_composite[multiple] = true;
        }
        const uint64_t gap = (prime - BN_mod_word(start, (BN_ULONG)prime)) % prime;
        for (uint64_t i = (gap % 2 ? gap + prime : gap) / 2; i < SIEVE_SPAN; i += prime) {
            composite[i] = true;
        }
    }
    free(small_composite);
}

/* Fermat's test is enough for numbers that nobody chose, and 64 times quicker than libcrypto's. */
static bool suits_as_prime(const BIGNUM *candidate, BN_CTX *context) {
    BIGNUM *power = BN_new();
    libcrypto_must(power && BN_mod_exp_mont_word(power, 2, candidate, candidate, context, NULL));
    const bool suits = BN_is_word(power, 2) && BN_mod_word(candidate, PUBLIC_EXPONENT) != 1;
    BN_free(power);
    return suits;
}

static bool suits_small_exponents(const BIGNUM *candidate, uint64_t count) {
    while (count > 0 && BN_mod_word(candidate, odd_primes[count - 1]) != 1) {
        count--;
    }
    return count == 0;
}

static cb_bytes find_prime(struct arena *arena, uint32_t bits, uint64_t seed,
                           uint64_t small_exponents) {
    struct prng prng = {seed << 16 | bits};
    BN_CTX *context = BN_CTX_new();
    BIGNUM *prime = NULL;
    while (!prime) {
        /* With two top bits set, a product has the bits of both factors. */
        BIGNUM *candidate = libcrypto_number(random_odd_number(arena, &prng, bits));
        libcrypto_must(context && BN_set_bit(candidate, (int)bits - 2));
        bool *composite = xcalloc(SIEVE_SPAN, sizeof(bool));
        sieve(candidate, composite);
        for (size_t i = 0; i < SIEVE_SPAN && !prime; i++) {
            if (!composite[i] && suits_small_exponents(candidate, small_exponents) &&
                suits_as_prime(candidate, context)) {
                prime = BN_dup(candidate);
            }
            libcrypto_must(BN_add_word(candidate, 2));
        }
        free(composite);
        BN_free(candidate);
    }
    BN_CTX_free(context);
    return libcrypto_bytes(arena, prime);
}

static cb_bytes cached_prime(struct prime_cache *cache, uint32_t bits, uint64_t seed,
                             uint64_t small_exponents) {
    for (const struct cached_prime *prime = cache->primes; prime; prime = prime->next) {
        if (prime->bits == bits && prime->seed == seed &&
            prime->small_exponents == small_exponents) {
            return prime->value;
        }
    }
    struct cached_prime *prime = arena_alloc(&cache->arena, 1, sizeof *prime);
    *prime = (struct cached_prime){cache->primes, bits, seed, small_exponents,
                                   find_prime(&cache->arena, bits, seed, small_exponents)};
    cache->primes = prime;
    return prime->value;
}

static cb_key_material key_suiting(struct prime_cache *cache, struct arena *arena, uint32_t bits,
                                   uint64_t index, uint64_t small_exponents) {
    /* Walks the table of (p, q) in ever larger squares. */
    const uint64_t side = (uint64_t)sqrt((double)index), step = index - side * side;
    const uint64_t row = step < side ? step : side, column = step < side ? side : step - side;
    cb_key_material key = {.size = sizeof key,
                           .e = usual_public_exponent,
                           .p = cached_prime(cache, (bits + 1) / 2, 2 * row, small_exponents),
                           .q = cached_prime(cache, bits / 2, 2 * column + 1, small_exponents)};
    BIGNUM *n = libcrypto_number(key.p), *q = libcrypto_number(key.q);
    BN_CTX *context = BN_CTX_new();
    libcrypto_must(context && BN_mul(n, n, q, context));
    BN_CTX_free(context);
    BN_free(q);
    key.n = libcrypto_bytes(arena, n);
    return key;
}

cb_key_material rsa_test_key(struct prime_cache *cache, struct arena *arena, uint32_t bits,
                             uint64_t index) {
    return key_suiting(cache, arena, bits, index, 0);
}

cb_key_material rsa_shared_test_key(struct prime_cache *cache, struct arena *arena, uint32_t bits,
                                    uint64_t index, uint64_t exponents) {
    cb_key_material key = key_suiting(cache, arena, bits, index / exponents, exponents);
    key.e = (cb_bytes){&odd_primes[index % exponents], 1};
    return key;
}
