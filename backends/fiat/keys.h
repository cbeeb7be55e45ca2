/* RSA private keys. Those with the same modulus form a family, and share its primes and queues. */
#ifndef BACKENDS_FIAT_KEYS_H
#define BACKENDS_FIAT_KEYS_H

#include "backends/fiat/ring.h"
#include "backends/fiat/scheduler.h"

/* A number modulo n is held as its residues, or whole. */
enum { FIAT_MOD_P, FIAT_MOD_Q, FIAT_PRIMES, FIAT_MOD_N = FIAT_PRIMES, FIAT_MODULI };

struct fiat_family {
    cb_bytes name; /* n, which comes first as the key of the search tree */
    uint8_t n_bytes[CB_MAX_NUMBER_BYTES];
    size_t key_count;
    size_t prime_bytes; /* of the longer */
    struct modulus moduli[FIAT_MODULI];
    void *prepared[FIAT_MODULI];    /* by the arithmetic */
    limb q_inverse[FIAT_MAX_LIMBS]; /* in Montgomery form */
    struct fiat_queues queues;
};

struct fiat_key {
    struct fiat_family *family;
    unsigned small_exponent;             /* e, or 0 if it cannot be grouped */
    limb d[FIAT_PRIMES][FIAT_MAX_LIMBS]; /* 1 / e mod (prime - 1) */
    limb k[FIAT_PRIMES];                 /* for a small e: e * d = 1 + k * (prime - 1) */
};

/* The families of one instance. */
struct fiat_keyring {
    const struct fiat_arithmetic *arithmetic;
    void *families; /* a search tree, NULL at first */
};

/* Fills a zeroed key from the material that the library gives a backend. False if memory runs out.
 */
bool fiat_key_init(struct fiat_keyring *keyring, struct fiat_key *key,
                   const cb_key_material *material);

/* Frees the key's family if it was the last member. No request may be waiting for the key. */
void fiat_key_release(struct fiat_keyring *keyring, const struct fiat_key *key);

/* 1 / E mod (prime - 1), where E is the product of the coprime small exponents of one family. */
void fiat_root_exponent(limb *result, const struct fiat_key *const keys[], size_t count,
                        size_t prime);

/* The number below n with these residues. It fills as many limbs as the primes have together. */
void fiat_combine(limb *result, const limb *mod_p, const limb *mod_q,
                  const struct fiat_family *family);

#endif
