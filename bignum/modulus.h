/* Montgomery arithmetic for backends. Each derives from it the constants that its own kernels need,
 * whatever their radix. In Montgomery form, x is held as x * R mod m. */
#ifndef BIGNUM_MODULUS_H
#define BIGNUM_MODULUS_H

#include "bignum/limbs.h"

/* An odd number m, with R = 2^(LIMB_BITS * limbs). The arrays are zero past `limbs`. */
struct modulus {
    size_t bytes, limbs;
    limb negated_inverse; /* -1 / m mod 2^LIMB_BITS */
    limb value[MAX_LIMBS];
    limb one[MAX_LIMBS];       /* R mod m */
    limb r_squared[MAX_LIMBS]; /* R^2 mod m */
};

/* `value` has no leading zero byte. Wipe `m` afterwards if it is secret. */
void modulus_init(struct modulus *m, cb_bytes value);

/* -1 / m mod 2^(LIMB_BITS * len), where `len` is at most MAX_LIMBS. */
void modulus_negated_inverse(limb *result, size_t len, const struct modulus *m);

/* Below, numbers have m->limbs limbs, and results are below m and may replace operands. An operand
 * named `a` may be any number of that length. The others are below m, unless it says otherwise. */

/* a * 2^bits and 2^exponent. Both powers are public, and may be negative. */
void modulus_shift(limb *result, const limb *a, int bits, const struct modulus *m);
void modulus_power_of_two(limb *result, int exponent, const struct modulus *m);

/* a * b / R */
void modulus_multiply(limb *result, const limb *a, const limb *b, const struct modulus *m);

/* (a - b) * c / R, where `b` need not be below m, and `c` is not the result. */
void modulus_multiply_difference(limb *result, const limb *a, const limb *b, const limb *c,
                                 const struct modulus *m);

/* Into Montgomery form, from a number of one or more limbs that `result` does not overlap. */
void modulus_enter(limb *result, const limb *a, size_t a_limbs, const struct modulus *m);

/* Out of Montgomery form. */
void modulus_leave(limb *result, const limb *a, const struct modulus *m);

#endif
