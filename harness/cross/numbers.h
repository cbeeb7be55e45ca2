/* Seeded big numbers, plain and crafted. Every BIGNUM lives until the drafting is finished. */
#ifndef HARNESS_CROSS_NUMBERS_H
#define HARNESS_CROSS_NUMBERS_H

#include <openssl/bn.h>

#include "harness/cross/draft.h"

/* For `limb_bits`: no pattern. */
#define RANDOM_LIMBS 0

struct drafting {
    struct draft *draft;
    BN_CTX *pool;
    int bits; /* of the modulus */
};

struct drafting drafting_start(struct draft *draft);
void drafting_finish(struct drafting *d);

BIGNUM *number_of_word(struct drafting *d, uint64_t word);

/* Below 2^bits. Most of its limbs are all ones, and most of the rest are 0 or next to an edge. */
BIGNUM *number_draw(struct drafting *d, int bits, int limb_bits);

/* Odd, and of exactly `bits`. */
BIGNUM *number_draw_odd(struct drafting *d, int bits, int limb_bits);

/* Its top two bits are set, so that a product's size is known, and it suits the exponent `e`. All
 * but a few bits keep the pattern. */
BIGNUM *number_draw_prime(struct drafting *d, int bits, int limb_bits, const BIGNUM *e);

/* A residue whose Montgomery form has the pattern, for one of the radices that such limbs allow. */
BIGNUM *number_draw_montgomery(struct drafting *d, const BIGNUM *modulus, int limb_bits);

BIGNUM *number_reduce(struct drafting *d, const BIGNUM *a, const BIGNUM *modulus);
BIGNUM *number_product(struct drafting *d, const BIGNUM *a, const BIGNUM *b);
BIGNUM *number_minus(struct drafting *d, const BIGNUM *a, uint64_t word);
BIGNUM *number_power(struct drafting *d, const BIGNUM *a, const BIGNUM *e, const BIGNUM *modulus);
BIGNUM *number_inverse(struct drafting *d, const BIGNUM *a, const BIGNUM *modulus);

/* The number below pq with these residues. */
BIGNUM *number_combine(struct drafting *d, const BIGNUM *mod_p, const BIGNUM *p,
                       const BIGNUM *mod_q, const BIGNUM *q);

/* At least `len` bytes. */
cb_bytes number_bytes(struct drafting *d, const BIGNUM *a, size_t len);

#endif
