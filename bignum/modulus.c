#include "bignum/modulus.h"

static const limb plain_one[MAX_LIMBS] = {1};

/* result = a + carry * R - b, plus m if that is negative. */
static void subtract_from_wide(limb *result, const limb *a, limb carry, const limb *b,
                               const struct modulus *m) {
    const limb borrow = limbs_subtract_masked(result, a, b, limb_mask(1), m->limbs);
    limbs_add_masked(result, result, m->value, limb_mask(borrow ^ carry), m->limbs);
}

static void add(limb *result, const limb *a, const limb *b, const struct modulus *m) {
    const limb carry = limbs_add_masked(result, a, b, limb_mask(1), m->limbs);
    subtract_from_wide(result, result, carry, m->value, m);
}

void modulus_multiply(limb *result, const limb *a, const limb *b, const struct modulus *m) {
    const size_t limbs = m->limbs;
    limb sum[2 * MAX_LIMBS];
    limb carry = 0;
    memset(sum, 0, limbs * sizeof *sum);
    for (size_t i = 0; i < limbs; i++) {
        double_limb top = (double_limb)limbs_add_multiple(sum + i, a, b[i], limbs) + carry;
        top += limbs_add_multiple(sum + i, m->value, sum[i] * m->negated_inverse, limbs);
        sum[limbs + i] = (limb)top;
        carry = (limb)(top >> LIMB_BITS);
    }
    subtract_from_wide(result, sum + limbs, carry, m->value, m);
    cb_wipe(sum + limbs, limbs * sizeof *sum); /* the reduction has zeroed the low half */
}

/* If a - b borrows it comes out R too large, and so the product comes out c too large. */
void modulus_multiply_difference(limb *result, const limb *a, const limb *b, const limb *c,
                                 const struct modulus *m) {
    const limb borrowed = limbs_subtract_masked(result, a, b, limb_mask(1), m->limbs);
    modulus_multiply(result, result, c, m);
    const limb negative = limbs_subtract_masked(result, result, c, limb_mask(borrowed), m->limbs);
    limbs_add_masked(result, result, m->value, limb_mask(negative), m->limbs);
}

void modulus_leave(limb *result, const limb *a, const struct modulus *m) {
    modulus_multiply(result, a, plain_one, m);
}

/* Horner's rule on the digits of `a` in base R, from the top one, which may be short. */
void modulus_enter(limb *result, const limb *a, size_t a_limbs, const struct modulus *m) {
    const size_t limbs = m->limbs;
    size_t at = (a_limbs - 1) / limbs * limbs;
    memset(result, 0, limbs * sizeof *result);
    memcpy(result, a + at, (a_limbs - at) * sizeof *a);
    modulus_multiply(result, result, m->r_squared, m);

    limb digit[MAX_LIMBS];
    while (at > 0) {
        at -= limbs;
        modulus_multiply(result, result, m->r_squared, m);
        modulus_multiply(digit, a + at, m->r_squared, m);
        add(result, result, digit, m);
    }
    cb_wipe(digit, limbs * sizeof *digit);
}

static void double_repeatedly(limb *a, size_t times, const struct modulus *m) {
    for (size_t i = 0; i < times; i++) {
        add(a, a, a, m);
    }
}

/* The constants come from doubling and squaring, because a division's time depends on m. */
void modulus_init(struct modulus *m, cb_bytes value) {
    memset(m, 0, sizeof *m);
    m->bytes = value.len;
    m->limbs = limbs_for_bytes(value.len);
    limbs_read_padded(m->value, m->limbs, value);
    m->negated_inverse = 0 - limb_invert(m->value[0]);

    const size_t top_byte_shift = 8 * (value.len - 1);
    m->one[top_byte_shift / LIMB_BITS] = (limb)1 << (top_byte_shift % LIMB_BITS);
    subtract_from_wide(m->one, m->one, 0, m->value, m); /* m may be 1 */
    double_repeatedly(m->one, LIMB_BITS * m->limbs - top_byte_shift, m);

    /* R^2 is the Montgomery form of R, which is (2^limbs)^LIMB_BITS. */
    memcpy(m->r_squared, m->one, sizeof m->one);
    double_repeatedly(m->r_squared, m->limbs, m);
    for (size_t power = 1; power < LIMB_BITS; power *= 2) {
        modulus_multiply(m->r_squared, m->r_squared, m->r_squared, m);
    }
}

void modulus_shift(limb *result, const limb *a, int bits, const struct modulus *m) {
    const int r_bits = (int)(m->limbs * LIMB_BITS);
    memmove(result, a, m->limbs * sizeof *a);
    for (; bits < 0; bits += r_bits) {
        modulus_leave(result, result, m);
    }
    for (; bits >= r_bits; bits -= r_bits) {
        modulus_multiply(result, result, m->r_squared, m);
    }
    limb factor[MAX_LIMBS] = {0};
    factor[bits / LIMB_BITS] = (limb)1 << (bits % LIMB_BITS);
    modulus_multiply(factor, factor, m->r_squared, m);
    modulus_multiply(result, result, factor, m);
    cb_wipe(factor, m->limbs * sizeof *factor);
}

void modulus_power_of_two(limb *result, int exponent, const struct modulus *m) {
    modulus_shift(result, plain_one, exponent, m);
}

/* This is the quotient that a Montgomery reduction of the number 1 finds, a limb at a time. */
void modulus_negated_inverse(limb *result, size_t len, const struct modulus *m) {
    limb rest[MAX_LIMBS] = {1};
    for (size_t i = 0; i < len; i++) {
        result[i] = rest[i] * m->negated_inverse;
        limbs_add_multiple(rest + i, m->value, result[i], len - i);
    }
}
