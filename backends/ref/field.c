#include "field.h"

#include <string.h>

enum { DIGIT_BITS = 32, DIGIT_BYTES = 4 };

/* ---- Numbers --------------------------------------------------------------------------------- */

static uint8_t byte_at(u256 x, size_t i) {
    return (uint8_t)(x.digit[i / DIGIT_BYTES] >> 8 * (i % DIGIT_BYTES));
}

static void set_byte(u256 *x, size_t i, uint32_t byte) {
    x->digit[i / DIGIT_BYTES] |= byte << 8 * (i % DIGIT_BYTES);
}

u256 u256_from_big_endian(const uint8_t *bytes, size_t len) {
    u256 x = {{0}};
    for (size_t i = 0; i < len; i++) {
        set_byte(&x, i, bytes[len - 1 - i]);
    }
    return x;
}

u256 u256_from_little_endian(const uint8_t *bytes, size_t len) {
    u256 x = {{0}};
    for (size_t i = 0; i < len; i++) {
        set_byte(&x, i, bytes[i]);
    }
    return x;
}

void u256_to_big_endian(u256 x, uint8_t *bytes, size_t len) {
    for (size_t i = 0; i < len; i++) {
        bytes[len - 1 - i] = byte_at(x, i);
    }
}

void u256_to_little_endian(u256 x, uint8_t *bytes, size_t len) {
    for (size_t i = 0; i < len; i++) {
        bytes[i] = byte_at(x, i);
    }
}

bool u256_bit(u256 x, int index) {
    return x.digit[index / DIGIT_BITS] >> index % DIGIT_BITS & 1;
}

bool u256_is_below(u256 a, u256 b) {
    int i = U256_DIGITS - 1;
    while (i > 0 && a.digit[i] == b.digit[i]) {
        i--;
    }
    return a.digit[i] < b.digit[i];
}

/* a += b, modulo 2^256. Returns the carry. */
static bool increase(u256 *a, const u256 *b) {
    uint64_t carry = 0;
    for (int i = 0; i < U256_DIGITS; i++) {
        const uint64_t column = carry + a->digit[i] + b->digit[i];
        a->digit[i] = (uint32_t)column;
        carry = column >> DIGIT_BITS;
    }
    return carry;
}

/* a -= b, modulo 2^256. Returns the borrow. */
static bool decrease(u256 *a, const u256 *b) {
    uint64_t borrow = 0;
    for (int i = 0; i < U256_DIGITS; i++) {
        const uint64_t column = (uint64_t)a->digit[i] - b->digit[i] - borrow;
        a->digit[i] = (uint32_t)column;
        borrow = column >> 63;
    }
    return borrow;
}

/* ---- Montgomery's multiplication ------------------------------------------------------------- */

/* Reduces a number below 2p, whose bit 256 is `carry`. */
static u256 reduce_once(const field *f, u256 x, bool carry) {
    if (carry || !u256_is_below(x, f->p)) {
        decrease(&x, &f->p);
    }
    return x;
}

/* t += factor * x, where t has room for the carry. */
static void add_multiple(uint32_t *t, const u256 *x, uint32_t factor) {
    uint64_t carry = 0;
    for (int i = 0; i < U256_DIGITS; i++) {
        const uint64_t column = (uint64_t)factor * x->digit[i] + t[i] + carry;
        t[i] = (uint32_t)column;
        carry = column >> DIGIT_BITS;
    }
    carry += t[U256_DIGITS];
    t[U256_DIGITS] = (uint32_t)carry;
    t[U256_DIGITS + 1] += (uint32_t)(carry >> DIGIT_BITS);
}

/* ab/R mod p, where a or b is below p. It is long multiplication, but each row also adds the
 * multiple of p that makes the row's lowest digit 0. That changes nothing modulo p, and leaves a
 * number below 2pR whose lower half is zero. Dropping that half divides by R. */
static u256 montgomery_product(const field *f, u256 a, u256 b) {
    uint32_t t[2 * U256_DIGITS + 1] = {0};
    for (int i = 0; i < U256_DIGITS; i++) {
        add_multiple(t + i, &a, b.digit[i]);
        add_multiple(t + i, &f->p, t[i] * f->minus_inverse);
    }
    u256 upper_half;
    memcpy(upper_half.digit, t + U256_DIGITS, sizeof upper_half.digit);
    return reduce_once(f, upper_half, t[U256_DIGITS + U256_DIGITS]);
}

field field_modulo(u256 p) {
    field f = {.p = p, .r_squared = {{1}}};

    /* Newton's iteration doubles the number of low bits that are right, and 1 has the first. */
    uint32_t inverse = 1;
    for (int right = 1; right < DIGIT_BITS; right *= 2) {
        inverse *= 2 - p.digit[0] * inverse;
    }
    f.minus_inverse = 0 - inverse;

    for (int i = 0; i < 2 * U256_BITS; i++) {
        const bool carry = increase(&f.r_squared, &f.r_squared);
        f.r_squared = reduce_once(&f, f.r_squared, carry);
    }
    return f;
}

/* ---- Elements -------------------------------------------------------------------------------- */

element element_of(const field *f, u256 x) {
    return (element){f, montgomery_product(f, x, f->r_squared)};
}

element element_of_small(const field *f, uint32_t x) {
    return element_of(f, (u256){{x}});
}

u256 value_of(element a) {
    return montgomery_product(a.field, a.times_r, (u256){{1}});
}

bool is_zero(element a) {
    return u256_is_below(a.times_r, (u256){{1}});
}

bool are_equal(element a, element b) {
    return is_zero(subtract(a, b));
}

element add(element a, element b) {
    const bool carry = increase(&a.times_r, &b.times_r);
    return (element){a.field, reduce_once(a.field, a.times_r, carry)};
}

element subtract(element a, element b) {
    if (decrease(&a.times_r, &b.times_r)) {
        increase(&a.times_r, &a.field->p);
    }
    return a;
}

/* aR times bR, divided by R, is abR. */
element multiply(element a, element b) {
    return (element){a.field, montgomery_product(a.field, a.times_r, b.times_r)};
}

element square(element a) {
    return multiply(a, a);
}

/* By Fermat's little theorem, 1/a is a^(p - 2). */
element invert(element a) {
    u256 exponent = a.field->p;
    decrease(&exponent, &(u256){{2}});
    element power = element_of_small(a.field, 1);
    for (int i = U256_BITS - 1; i >= 0; i--) {
        power = square(power);
        if (u256_bit(exponent, i)) {
            power = multiply(power, a);
        }
    }
    return power;
}
