#include "bignum.h"

#include <stdbool.h>
#include <string.h>

enum { DIGIT_BITS = 32, DIGIT_BYTES = 4 };

static uint32_t digit_at(const bignum *x, size_t i) {
    return i < x->len ? x->digit[i] : 0;
}

/* Makes `x` the number held in its first `len` digits. */
static void set_length(bignum *x, size_t len) {
    while (len > 0 && x->digit[len - 1] == 0) {
        len--;
    }
    x->len = len;
}

static void set_digits(bignum *x, const uint32_t *digits, size_t len) {
    memmove(x->digit, digits, len * sizeof *digits);
    set_length(x, len);
}

void bignum_from_bytes(bignum *x, const uint8_t *bytes, size_t len) {
    while (len > 0 && bytes[0] == 0) {
        bytes++;
        len--;
    }
    memset(x, 0, sizeof *x);
    for (size_t i = 0; i < len; i++) {
        x->digit[i / DIGIT_BYTES] |= (uint32_t)bytes[len - 1 - i] << 8 * (i % DIGIT_BYTES);
    }
    x->len = (len + DIGIT_BYTES - 1) / DIGIT_BYTES;
}

void bignum_to_bytes(const bignum *x, uint8_t *bytes, size_t len) {
    for (size_t i = 0; i < len; i++) {
        bytes[len - 1 - i] = (uint8_t)(digit_at(x, i / DIGIT_BYTES) >> 8 * (i % DIGIT_BYTES));
    }
}

/* Algorithm A */
void bignum_add(bignum *sum, const bignum *a, const bignum *b) {
    const size_t len = (a->len > b->len ? a->len : b->len) + 1;
    uint64_t carry = 0;
    for (size_t i = 0; i < len; i++) {
        const uint64_t column = carry + digit_at(a, i) + digit_at(b, i);
        sum->digit[i] = (uint32_t)column;
        carry = column >> DIGIT_BITS;
    }
    set_length(sum, len);
}

/* Algorithm S. A column that goes below zero wraps round, which sets its top bit. */
void bignum_subtract(bignum *difference, const bignum *a, const bignum *b) {
    uint64_t borrow = 0;
    for (size_t i = 0; i < a->len; i++) {
        const uint64_t column = (uint64_t)a->digit[i] - digit_at(b, i) - borrow;
        difference->digit[i] = (uint32_t)column;
        borrow = column >> 63;
    }
    set_length(difference, a->len);
}

/* u += factor * v, over `len` digits of each. Returns what is carried out of the top. */
static uint32_t add_multiple(uint32_t *u, const uint32_t *v, size_t len, uint32_t factor) {
    uint64_t carry = 0;
    for (size_t i = 0; i < len; i++) {
        const uint64_t column = (uint64_t)factor * v[i] + u[i] + carry;
        u[i] = (uint32_t)column;
        carry = column >> DIGIT_BITS;
    }
    return (uint32_t)carry;
}

/* u -= factor * v, over `len` digits of each. Returns what is borrowed from above the top. */
static uint32_t subtract_multiple(uint32_t *u, const uint32_t *v, size_t len, uint32_t factor) {
    uint64_t borrow = 0;
    for (size_t i = 0; i < len; i++) {
        const uint64_t owed = (uint64_t)factor * v[i] + borrow;
        borrow = (owed >> DIGIT_BITS) + (u[i] < (uint32_t)owed);
        u[i] -= (uint32_t)owed;
    }
    return (uint32_t)borrow;
}

/* Algorithm M */
void bignum_multiply(bignum *product, const bignum *a, const bignum *b) {
    uint32_t w[BIGNUM_MAX_DIGITS] = {0};
    for (size_t j = 0; j < b->len; j++) {
        w[j + a->len] = add_multiple(w + j, a->digit, a->len, b->digit[j]);
    }
    set_digits(product, w, a->len + b->len);
}

/* One step of long division: reduces the n + 1 digits of u modulo the n digits of v, given that
 * the quotient is a single digit and that v's top bit is set. */
static void divide_step(uint32_t *u, const uint32_t *v, size_t n) {
    /* The leading digits suggest a quotient that is never too small, and at most 2 too large
     * (Theorems A and B). */
    const uint64_t ratio = ((uint64_t)u[n] << DIGIT_BITS | u[n - 1]) / v[n - 1];
    const uint32_t guess = ratio > UINT32_MAX ? UINT32_MAX : (uint32_t)ratio;

    /* If it was too large, u is now negative: add v back until it is not. */
    int64_t top = (int64_t)u[n] - subtract_multiple(u, v, n, guess);
    while (top < 0) {
        top += add_multiple(u, v, n, 1);
    }
    u[n] = 0;
}

/* Algorithm D, less the quotient, which nobody needs. */
void bignum_mod(bignum *remainder, const bignum *a, const bignum *modulus) {
    const size_t n = modulus->len;
    if (a->len < n) {
        set_digits(remainder, a->digit, a->len);
        return;
    }

    /* Scale both numbers by the power of two that sets the divisor's top bit. */
    int shift = 0;
    while ((modulus->digit[n - 1] << shift) >> (DIGIT_BITS - 1) == 0) {
        shift++;
    }
    uint32_t u[BIGNUM_MAX_DIGITS] = {0};
    uint32_t v[BIGNUM_MAX_DIGITS] = {0};
    u[a->len] = add_multiple(u, a->digit, a->len, UINT32_C(1) << shift);
    add_multiple(v, modulus->digit, n, UINT32_C(1) << shift);

    for (size_t j = a->len - n + 1; j-- > 0;) {
        divide_step(u + j, v, n);
    }

    /* What is left is the remainder, scaled likewise. */
    for (size_t i = 0; i < n; i++) {
        remainder->digit[i] = (uint32_t)(((uint64_t)u[i + 1] << DIGIT_BITS | u[i]) >> shift);
    }
    set_length(remainder, n);
}

void bignum_mod_multiply(bignum *product, const bignum *a, const bignum *b, const bignum *modulus) {
    bignum whole;
    bignum_multiply(&whole, a, b);
    bignum_mod(product, &whole, modulus);
}

static bool bit_at(const bignum *x, size_t i) {
    return x->digit[i / DIGIT_BITS] >> i % DIGIT_BITS & 1;
}

/* Square and multiply, from the exponent's top bit down (Knuth, section 4.6.3). */
void bignum_mod_power(bignum *power, const bignum *base, const bignum *exponent,
                      const bignum *modulus) {
    bignum reduced_base;
    bignum result = {.len = 1, .digit = {1}};
    bignum_mod(&reduced_base, base, modulus);
    bignum_mod(&result, &result, modulus); /* 1 mod 1 is 0 */
    for (size_t i = exponent->len * DIGIT_BITS; i-- > 0;) {
        bignum_mod_multiply(&result, &result, &result, modulus);
        if (bit_at(exponent, i)) {
            bignum_mod_multiply(&result, &result, &reduced_base, modulus);
        }
    }
    set_digits(power, result.digit, result.len);
}
