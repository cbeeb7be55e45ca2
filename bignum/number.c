#include "bignum/number.h"

static limb limb_at(const struct number *a, size_t index) {
    return index < a->len ? a->limbs[index] : 0;
}

static size_t longer(const struct number *a, const struct number *b) {
    return a->len > b->len ? a->len : b->len;
}

static void swap_masked(limb *a, limb *b, limb mask, size_t len) {
    for (size_t i = 0; i < len; i++) {
        const limb difference = (a[i] ^ b[i]) & mask;
        a[i] ^= difference;
        b[i] ^= difference;
    }
}

static void shift_right(limb *a, limb top_bit, size_t len) {
    for (size_t i = len; i-- > 0;) {
        const limb low_bit = a[i] & 1;
        a[i] = (a[i] >> 1) | (top_bit << (LIMB_BITS - 1));
        top_bit = low_bit;
    }
}

/* Reduces top_bit:a, which is below twice the modulus. Returns 1 if it subtracted the modulus. */
static limb reduce_once(limb *a, limb top_bit, const struct number *modulus) {
    const limb borrow = limbs_subtract_masked(a, a, modulus->limbs, ~(limb)0, modulus->len);
    const limb too_small = borrow & ~top_bit;
    limbs_add_masked(a, a, modulus->limbs, limb_mask(too_small), modulus->len);
    return too_small ^ 1;
}

/* a = (2a + bit) mod modulus; returns the quotient. */
static limb shift_in(struct number *a, limb bit, const struct number *modulus) {
    for (size_t i = 0; i < a->len; i++) {
        const limb top_bit = a->limbs[i] >> (LIMB_BITS - 1);
        a->limbs[i] = (a->limbs[i] << 1) | bit;
        bit = top_bit;
    }
    return reduce_once(a->limbs, bit, modulus);
}

void number_set(struct number *a, limb value, size_t len) {
    a->len = len ? len : 1;
    memset(a->limbs, 0, a->len * sizeof(limb));
    a->limbs[0] = value;
}

bool limbs_equal(const limb *a, const limb *b, size_t len) {
    limb difference = 0;
    for (size_t i = 0; i < len; i++) {
        difference |= a[i] ^ b[i];
    }
    return difference == 0;
}

bool limbs_less(const limb *a, const limb *b, size_t len) {
    limb borrow = 0;
    for (size_t i = 0; i < len; i++) {
        borrow = (limb)(((double_limb)a[i] - b[i] - borrow) >> LIMB_BITS) & 1;
    }
    return borrow;
}

void number_read(struct number *a, cb_bytes bytes) {
    number_set(a, 0, limbs_for_bytes(bytes.len));
    limbs_read(a->limbs, bytes);
}

void number_write(const struct number *a, uint8_t *bytes, size_t len) {
    const size_t padding = len > a->len * sizeof(limb) ? len - a->len * sizeof(limb) : 0;
    memset(bytes, 0, padding);
    limbs_write(a->limbs, bytes + padding, len - padding);
}

bool number_equal(const struct number *a, const struct number *b) {
    limb difference = 0;
    for (size_t i = 0; i < longer(a, b); i++) {
        difference |= limb_at(a, i) ^ limb_at(b, i);
    }
    return difference == 0;
}

bool number_is(const struct number *a, limb value) {
    struct number b;
    number_set(&b, value, 1);
    return number_equal(a, &b);
}

bool number_less(const struct number *a, const struct number *b) {
    limb borrow = 0;
    for (size_t i = 0; i < longer(a, b); i++) {
        borrow = (limb)(((double_limb)limb_at(a, i) - limb_at(b, i) - borrow) >> LIMB_BITS) & 1;
    }
    return borrow;
}

size_t number_bits(const struct number *a) {
    size_t bits = a->len * LIMB_BITS;
    while (bits > 0 && !number_bit(a, bits - 1)) {
        bits--;
    }
    return bits;
}

void number_trim(struct number *a) {
    while (a->len > 1 && a->limbs[a->len - 1] == 0) {
        a->len--;
    }
}

void number_increment(struct number *a) {
    struct number one;
    number_set(&one, 1, a->len);
    limbs_add_masked(a->limbs, a->limbs, one.limbs, ~(limb)0, a->len);
}

void number_decrement(struct number *a) {
    struct number one;
    number_set(&one, 1, a->len);
    number_subtract(a, &one);
}

void number_halve(struct number *a) {
    shift_right(a->limbs, 0, a->len);
}

void number_subtract(struct number *a, const struct number *b) {
    limbs_subtract_masked(a->limbs, a->limbs, b->limbs, ~(limb)0, a->len);
}

void number_multiply(struct number *product, const struct number *a, const struct number *b) {
    number_set(product, 0, a->len + b->len);
    for (size_t i = 0; i < b->len; i++) {
        product->limbs[a->len + i] =
            limbs_add_multiple(product->limbs + i, a->limbs, b->limbs[i], a->len);
    }
}

/* A bit at a time: slow, but short and without a branch, and never on a hot path. */
void number_divide(struct number *quotient, struct number *remainder, const struct number *a,
                   const struct number *divisor) {
    number_set(remainder, 0, divisor->len);
    if (quotient) {
        number_set(quotient, 0, a->len);
    }
    for (size_t i = a->len * LIMB_BITS; i-- > 0;) {
        const limb fits = shift_in(remainder, number_bit(a, i), divisor);
        if (quotient) {
            quotient->limbs[i / LIMB_BITS] |= fits << (i % LIMB_BITS);
        }
    }
}

/* The binary GCD, keeping x = u * a and y = v * a modulo the modulus. y stays odd, and each step
 * takes a bit off x or y, until x is 0 and y is the GCD. */
void number_invert(struct number *inverse, struct number *gcd, const struct number *a,
                   const struct number *modulus) {
    const size_t len = modulus->len;
    struct number x, u;
    limb *y = gcd->limbs, *v = inverse->limbs;
    number_divide(NULL, &x, a, modulus);
    *gcd = *modulus;
    number_set(&u, 1, len);
    number_set(inverse, 0, len);
    for (size_t step = 0; step < 2 * len * LIMB_BITS; step++) {
        const limb odd = limb_mask(x.limbs[0] & 1);
        const limb swap = odd & limb_mask(limbs_less(x.limbs, y, len));
        swap_masked(x.limbs, y, swap, len);
        swap_masked(u.limbs, v, swap, len);
        limbs_subtract_masked(x.limbs, x.limbs, y, odd, len);
        const limb borrow = limbs_subtract_masked(u.limbs, u.limbs, v, odd, len);
        limbs_add_masked(u.limbs, u.limbs, modulus->limbs, limb_mask(borrow), len);
        shift_right(x.limbs, 0, len);
        const limb carry =
            limbs_add_masked(u.limbs, u.limbs, modulus->limbs, limb_mask(u.limbs[0] & 1), len);
        shift_right(u.limbs, carry, len);
    }
    cb_wipe(&u, sizeof u);
}

void montgomery_init(struct montgomery *field, const struct number *modulus) {
    field->modulus = *modulus;
    field->negated_inverse = 0 - limb_invert(modulus->limbs[0]);
    number_set(&field->r_squared, 1, modulus->len);
    for (size_t i = 0; i < 2 * modulus->len * LIMB_BITS; i++) {
        shift_in(&field->r_squared, 0, modulus);
    }
}

/* The sum of one column of a product, which stays in registers. */
struct column {
    limb low, middle, high;
};

static inline void column_add(struct column *sum, double_limb value, limb high) {
#if defined(__x86_64__) && defined(__SIZEOF_INT128__) /* the C below compiles to twice the code */
    __asm__("add %3, %0\n adc %4, %1\n adc %5, %2"
            : "+&r"(sum->low), "+&r"(sum->middle), "+r"(sum->high)
            : "r"((limb)value), "r"((limb)(value >> LIMB_BITS)), "re"(high)
            : "cc");
#else
    const double_limb low = (double_limb)sum->low + (limb)value;
    const double_limb middle = (low >> LIMB_BITS) + sum->middle + (value >> LIMB_BITS);
    *sum = (struct column){(limb)low, (limb)middle, sum->high + high + (limb)(middle >> LIMB_BITS)};
#endif
}

/* Adds a[i] * b[column - i] for i from `first` to before `end`. */
static inline void column_add_products(struct column *sum, const limb *a, const limb *b,
                                       size_t column, size_t first, size_t end) {
#pragma GCC unroll 4
    for (size_t i = first; i < end; i++) {
        column_add(sum, (double_limb)a[i] * b[column - i], 0);
    }
}

/* A square has each product of two different limbs twice. */
static inline void column_add_square(struct column *sum, const limb *a, size_t column,
                                     size_t first) {
    struct column half = {0};
    column_add_products(&half, a, a, column, first, (column + 1) / 2);
    const double_limb both = (double_limb)half.middle << LIMB_BITS | half.low;
    column_add(sum, both, half.high);
    column_add(sum, both, half.high);
    if (column % 2 == 0) {
        column_add(sum, (double_limb)a[column / 2] * a[column / 2], 0);
    }
}

/* Multiplies and reduces column by column. `product` may be an operand, because a column's result
 * replaces a limb that no later column reads. */
void montgomery_multiply(const struct montgomery *field, limb *product, const limb *a,
                         const limb *b) {
    const size_t len = field->modulus.len;
    const limb *modulus = field->modulus.limbs;
    limb quotient[MAX_LIMBS] = {0};
    struct column sum = {0};
    for (size_t column = 0; column + 1 < 2 * len; column++) {
        const size_t first = column < len ? 0 : column - len + 1;
        if (a == b) {
            column_add_square(&sum, a, column, first);
        } else {
            column_add_products(&sum, a, b, column, first, column < len ? column + 1 : len);
        }
        column_add_products(&sum, quotient, modulus, column, first, column < len ? column : len);
        if (column < len) {
            quotient[column] = sum.low * field->negated_inverse;
            column_add(&sum, (double_limb)quotient[column] * modulus[0], 0);
        } else {
            product[column - len] = sum.low;
        }
        sum = (struct column){sum.middle, sum.high, 0};
    }
    product[len - 1] = sum.low;
    reduce_once(product, sum.middle, &field->modulus);
    cb_wipe(quotient, len * sizeof(limb));
}

void montgomery_power(const struct montgomery *field, limb *power, const limb *base,
                      const struct number *exponent) {
    const size_t bytes = field->modulus.len * sizeof(limb);
    limb scaled[MAX_LIMBS];
    montgomery_multiply(field, scaled, base, field->r_squared.limbs);
    memcpy(power, scaled, bytes);
    for (size_t bits = number_bits(exponent); bits > 1; bits--) {
        montgomery_multiply(field, power, power, power);
        if (number_bit(exponent, bits - 2)) {
            montgomery_multiply(field, power, power, scaled);
        }
    }
    cb_wipe(scaled, bytes);
    scaled[0] = 1;
    montgomery_multiply(field, power, power, scaled);
}

bool montgomery_invert(const struct montgomery *field, limb *inverse, const limb *a) {
    static const limb one[MAX_LIMBS] = {1};
    limb product[MAX_LIMBS];
    limbs_invert(inverse, a, field->modulus.limbs, field->modulus.len * sizeof(limb));
    montgomery_multiply(field, product, inverse, a);
    montgomery_multiply(field, product, product, field->r_squared.limbs);
    return limbs_equal(product, one, field->modulus.len);
}
