/* RSA private keys. Those with the same modulus form a family, and share its primes and queues. */
#ifndef BACKENDS_FIAT_KEYS_H
#define BACKENDS_FIAT_KEYS_H

#include "backends/fiat/ring.h"
#include "backends/fiat/scheduler.h"

enum { FIAT_PRIMES = 2 };

/* A valid key. Only dp, dq and q_inverse may have leading zeros; they are as long as their primes.
 */
struct fiat_key_material {
    struct fiat_bytes n, e, p, q, dp, dq, q_inverse;
};

struct fiat_family {
    struct fiat_bytes name; /* n; first, so that a family can be sought by it */
    uint8_t n_bytes[FIAT_MAX_BYTES];
    size_t key_count;
    size_t prime_bytes; /* of the longer */
    struct fiat_modulus n, primes[FIAT_PRIMES];
    fiat_limb q_inverse[FIAT_MAX_LIMBS]; /* in Montgomery's form */
    struct fiat_queues queues;
};

struct fiat_key {
    struct fiat_family *family;
    unsigned small_exponent;                  /* e, or 0 if it cannot be grouped */
    fiat_limb d[FIAT_PRIMES][FIAT_MAX_LIMBS]; /* 1 / e mod (prime - 1) */
    fiat_limb k[FIAT_PRIMES];                 /* for a small e: e * d = 1 + k * (prime - 1) */
};

/* Zeroed at first, but for the arithmetic. */
struct fiat_keyring {
    const struct fiat_arithmetic *arithmetic;
    void *families;
};

/* NULL for want of memory. */
struct fiat_key *fiat_key_new(struct fiat_keyring *keyring,
                              const struct fiat_key_material *material);

/* Wipes a key that has no request waiting. */
void fiat_key_free(struct fiat_keyring *keyring, struct fiat_key *key);

/* 1 / E mod (prime - 1), where E is the product of the coprime small exponents of one family. */
void fiat_root_exponent(fiat_limb *result, const struct fiat_key *const keys[], size_t count,
                        size_t prime);

/* The number below n with these residues. It fills as many limbs as the primes have together. */
void fiat_combine(fiat_limb *result, const fiat_limb *mod_p, const fiat_limb *mod_q,
                  const struct fiat_family *family);

#endif
