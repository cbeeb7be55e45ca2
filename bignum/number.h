/* The library's arithmetic, for completing RSA keys, blinding and the fault check.
 *
 * No backend uses it, and it does not use modulus.h. If the check and a backend had the same
 * Montgomery multiplication or the same R^2, one fault in that could cancel itself out. */
#ifndef BIGNUM_NUMBER_H
#define BIGNUM_NUMBER_H

#include "bignum/limbs.h"

bool limbs_equal(const limb *a, const limb *b, size_t len);
bool limbs_less(const limb *a, const limb *b, size_t len);

/* Room for a product. The least significant limb is first; those past `len` mean nothing. */
struct number {
    size_t len;
    limb limbs[2 * MAX_LIMBS];
};

/* Big-endian, of at most CB_MAX_NUMBER_BYTES. Writing pads with zeros, or drops the top. */
void number_read(struct number *a, cb_bytes bytes);
void number_write(const struct number *a, uint8_t *bytes, size_t len);

void number_set(struct number *a, limb value, size_t len);
bool number_is(const struct number *a, limb value);
bool number_equal(const struct number *a, const struct number *b);
bool number_less(const struct number *a, const struct number *b);

static inline unsigned number_bit(const struct number *a, size_t index) {
    return (a->limbs[index / LIMB_BITS] >> (index % LIMB_BITS)) & 1;
}

/* These two reveal the position of the top bit. */
size_t number_bits(const struct number *a);
void number_trim(struct number *a);

/* In place, modulo the length of `a`. */
void number_increment(struct number *a);
void number_decrement(struct number *a);
void number_halve(struct number *a);
void number_subtract(struct number *a, const struct number *b);

/* Results are distinct from operands. `quotient` may be NULL. */
void number_multiply(struct number *product, const struct number *a, const struct number *b);
void number_divide(struct number *quotient, struct number *remainder, const struct number *a,
                   const struct number *divisor);

/* For an odd modulus. `inverse` is that of `a` if `gcd` comes out as 1. */
void number_invert(struct number *inverse, struct number *gcd, const struct number *a,
                   const struct number *modulus);

/* Arithmetic modulo an odd number above 1, with R = 2^(bits in its limbs). Operands have the
 * modulus's length and are below it, and a result may take an operand's place. */
struct montgomery {
    struct number modulus, r_squared;
    limb negated_inverse;
};

void montgomery_init(struct montgomery *field, const struct number *modulus);

/* a * b / R */
void montgomery_multiply(const struct montgomery *field, limb *product, const limb *a,
                         const limb *b);

/* Neither number is in Montgomery form. The time depends on the exponent, which is at least 1. */
void montgomery_power(const struct montgomery *field, limb *power, const limb *base,
                      const struct number *exponent);

/* The two are distinct, and neither is in Montgomery form. False if `a` has no inverse. */
bool montgomery_invert(const struct montgomery *field, limb *inverse, const limb *a);

#endif
