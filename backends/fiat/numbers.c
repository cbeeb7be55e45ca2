#include "backends/fiat/numbers.h"

#include <endian.h>
#include <string.h>

void fiat_wipe(void *secret, size_t bytes) {
    memset(secret, 0, bytes);
    __asm__ __volatile__("" : : "r"(secret) : "memory");
}

void fiat_from_bytes(fiat_limb *result, size_t limbs, struct fiat_bytes number) {
    memset(result, 0, limbs * sizeof *result);
    size_t left = number.len;
    for (; left >= sizeof *result; left -= sizeof *result, result++) {
        memcpy(result, number.data + left - sizeof *result, sizeof *result);
        *result = be64toh(*result);
    }
    for (size_t i = 0; i < left; i++) {
        *result = *result << 8 | number.data[i];
    }
}

void fiat_to_bytes(uint8_t *out, size_t len, const fiat_limb *a) {
    size_t left = len;
    for (; left >= sizeof *a; left -= sizeof *a) {
        const fiat_limb big_endian = htobe64(*a++);
        memcpy(out + left - sizeof *a, &big_endian, sizeof *a);
    }
    for (size_t i = 0; i < left; i++) {
        out[left - 1 - i] = (uint8_t)(*a >> (8 * i));
    }
}

fiat_limb fiat_add_multiple(fiat_limb *sum, const fiat_limb *a, fiat_limb factor, size_t limbs) {
    fiat_limb carry = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < limbs; i++) {
        const fiat_double_limb column = (fiat_double_limb)a[i] * factor + sum[i] + carry;
        sum[i] = (fiat_limb)column;
        carry = (fiat_limb)(column >> FIAT_LIMB_BITS);
    }
    return carry;
}

/* Newton's iteration. An odd number is its own inverse to 3 bits, and each step doubles them. */
fiat_limb fiat_invert_limb(fiat_limb odd) {
    fiat_limb inverse = odd;
    for (int bits = 3; bits < FIAT_LIMB_BITS; bits *= 2) {
        inverse *= 2 - odd * inverse;
    }
    return inverse;
}

/* result = a + (b & mask). Returns the carry. */
static fiat_limb add_masked(fiat_limb *result, const fiat_limb *a, const fiat_limb *b,
                            fiat_limb mask, size_t limbs) {
    fiat_limb carry = 0;
    for (size_t i = 0; i < limbs; i++) {
        const fiat_double_limb sum = (fiat_double_limb)a[i] + (b[i] & mask) + carry;
        result[i] = (fiat_limb)sum;
        carry = (fiat_limb)(sum >> FIAT_LIMB_BITS);
    }
    return carry;
}

/* result = a - (b & mask). Returns the borrow. */
static fiat_limb subtract_masked(fiat_limb *result, const fiat_limb *a, const fiat_limb *b,
                                 fiat_limb mask, size_t limbs) {
    fiat_limb borrow = 0;
    for (size_t i = 0; i < limbs; i++) {
        const fiat_double_limb difference = (fiat_double_limb)a[i] - (b[i] & mask) - borrow;
        result[i] = (fiat_limb)difference;
        borrow = (fiat_limb)(difference >> FIAT_LIMB_BITS) & 1;
    }
    return borrow;
}

/* result = a + carry * R - b, plus m if that is negative. */
static void subtract_from_wide(fiat_limb *result, const fiat_limb *a, fiat_limb carry,
                               const fiat_limb *b, const struct fiat_modulus *m) {
    const fiat_limb borrow = subtract_masked(result, a, b, fiat_mask(1), m->limbs);
    add_masked(result, result, m->value, fiat_mask(borrow ^ carry), m->limbs);
}

static void add(fiat_limb *result, const fiat_limb *a, const fiat_limb *b,
                const struct fiat_modulus *m) {
    const fiat_limb carry = add_masked(result, a, b, fiat_mask(1), m->limbs);
    subtract_from_wide(result, result, carry, m->value, m);
}

void fiat_multiply(fiat_limb *result, const fiat_limb *a, const fiat_limb *b,
                   const struct fiat_modulus *m) {
    const size_t limbs = m->limbs;
    fiat_limb sum[2 * FIAT_MAX_LIMBS];
    fiat_limb carry = 0;
    memset(sum, 0, limbs * sizeof *sum);
    for (size_t i = 0; i < limbs; i++) {
        fiat_double_limb top = (fiat_double_limb)fiat_add_multiple(sum + i, a, b[i], limbs) + carry;
        top += fiat_add_multiple(sum + i, m->value, sum[i] * m->negated_inverse, limbs);
        sum[limbs + i] = (fiat_limb)top;
        carry = (fiat_limb)(top >> FIAT_LIMB_BITS);
    }
    subtract_from_wide(result, sum + limbs, carry, m->value, m);
    fiat_wipe(sum + limbs, limbs * sizeof *sum); /* the rest has been cancelled */
}

/* A difference that borrows is R too large, and so its product is c too large. */
void fiat_multiply_difference(fiat_limb *result, const fiat_limb *a, const fiat_limb *b,
                              const fiat_limb *c, const struct fiat_modulus *m) {
    const fiat_limb borrowed = subtract_masked(result, a, b, fiat_mask(1), m->limbs);
    fiat_multiply(result, result, c, m);
    const fiat_limb negative = subtract_masked(result, result, c, fiat_mask(borrowed), m->limbs);
    add_masked(result, result, m->value, fiat_mask(negative), m->limbs);
}

void fiat_from_montgomery(fiat_limb *result, const fiat_limb *a, const struct fiat_modulus *m) {
    static const fiat_limb plain_one[FIAT_MAX_LIMBS] = {1};
    fiat_multiply(result, a, plain_one, m);
}

/* Horner's rule on the digits of `a` in base R, from the top one, which may be short. */
void fiat_to_montgomery(fiat_limb *result, const fiat_limb *a, size_t a_limbs,
                        const struct fiat_modulus *m) {
    const size_t limbs = m->limbs;
    size_t at = (a_limbs - 1) / limbs * limbs;
    memset(result, 0, limbs * sizeof *result);
    memcpy(result, a + at, (a_limbs - at) * sizeof *a);
    fiat_multiply(result, result, m->r_squared, m);

    fiat_limb digit[FIAT_MAX_LIMBS];
    while (at > 0) {
        at -= limbs;
        fiat_multiply(result, result, m->r_squared, m);
        fiat_multiply(digit, a + at, m->r_squared, m);
        add(result, result, digit, m);
    }
    fiat_wipe(digit, limbs * sizeof *digit);
}

static void double_repeatedly(fiat_limb *a, size_t times, const struct fiat_modulus *m) {
    for (size_t i = 0; i < times; i++) {
        add(a, a, a, m);
    }
}

/* The constants come from doubling and squaring, because a division's time depends on m. */
void fiat_modulus_init(struct fiat_modulus *m, struct fiat_bytes value) {
    memset(m, 0, sizeof *m);
    m->bytes = value.len;
    m->limbs = fiat_limbs_for_bytes(value.len);
    fiat_from_bytes(m->value, m->limbs, value);
    m->negated_inverse = 0 - fiat_invert_limb(m->value[0]);

    const size_t top_byte_shift = 8 * (value.len - 1);
    m->one[top_byte_shift / FIAT_LIMB_BITS] = (fiat_limb)1 << (top_byte_shift % FIAT_LIMB_BITS);
    double_repeatedly(m->one, FIAT_LIMB_BITS * m->limbs - top_byte_shift, m);

    /* R^2 is the Montgomery form of R, which is (2^limbs)^64. */
    memcpy(m->r_squared, m->one, sizeof m->one);
    double_repeatedly(m->r_squared, m->limbs, m);
    for (int power = 1; power < FIAT_LIMB_BITS; power *= 2) {
        fiat_multiply(m->r_squared, m->r_squared, m->r_squared, m);
    }
}
