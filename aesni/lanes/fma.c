/* Four lanes of doubles: their set-up and conversions. Every double here is a whole number, or one
 * divided by the radix, so none is denormal. Only sums with `rounder`, below, are inexact. */
#define VEC_BYTES 32
#include "aesni/lanes/select.h"

/* The same limb of four numbers: whole numbers, of magnitude at most about half the radix. */
typedef double doubles __attribute__((vector_size(VEC_BYTES), may_alias));

/* The start of a kernel's `work`. */
struct __attribute__((may_alias)) constants {
    doubles inverse;
    doubles rounder; /* 25 * 2^48 * radix: a sum with it is a multiple of the radix */
    doubles scale;   /* 1 / radix */
};

extern const struct bn_lane_size bn_fma_sizes[]; /* from kernelgen/fma.py */

static struct constants *constants_of(const struct bn_lanes *lanes) {
    return (struct constants *)lanes->work;
}

/* Booth's recoding: a digit whose top bit is set counts as negative, and the next gains 1. The
 * digits up to the first with a clear top bit add up to the number. The conversion is exact,
 * whatever the floating-point state. */
static double signed_digit(struct bn_number a, size_t index, size_t digit_bits) {
    const bn_limb bits = index == 0 ? bn_bits(a, 0, digit_bits) << 1
                                    : bn_bits(a, index * digit_bits - 1, digit_bits + 1);
    return (double)((int64_t)((bits + 1) >> 1) - (int64_t)(bits >> digit_bits << digit_bits));
}

static bn_lane_word digit(struct bn_number a, size_t index, size_t limb_bits) {
    const double value = signed_digit(a, index, limb_bits);
    bn_lane_word word;
    memcpy(&word, &value, sizeof word);
    return word;
}

static doubles round_to_radix(doubles a, const struct constants *work) {
    return (a + work->rounder) - work->rounder;
}

/* a * b = *high + the result, where *high is a multiple of the radix. */
static doubles split_product(doubles *high, doubles a, doubles b, const struct constants *work) {
    *high = _mm256_fmadd_pd(a, b, work->rounder) - work->rounder;
    return _mm256_fmsub_pd(a, b, *high);
}

/* One row of Montgomery's reduction. The result's magnitude is at most m / 2 + |a| / radix. */
static void divide_by_radix(const struct bn_lanes *lanes, doubles *result, const doubles *a) {
    const struct constants *work = constants_of(lanes);
    const doubles *m = (const doubles *)lanes->folds;
    const size_t limbs = lanes->size->limbs;
    doubles high;
    const doubles quotient = split_product(&high, a[0], work->inverse, work);
    doubles carry = a[0] + split_product(&high, quotient, m[0], work);
    for (size_t i = 1; i < limbs; i++) {
        doubles column = _mm256_fmadd_pd(high, work->scale, a[i]);
        column += split_product(&high, quotient, m[i], work);
        const doubles excess = round_to_radix(column, work);
        result[i - 1] = _mm256_fmadd_pd(carry, work->scale, column - excess);
        carry = excess;
    }
    result[limbs - 1] = (high + carry) * work->scale;
}

static void begin(struct bn_lanes *lanes) {
    const struct bn_lane_size *size = lanes->size;
    const double radix = (double)((int64_t)1 << size->limb_bits);
    constants_of(lanes)->rounder = _mm256_set1_pd(25 * 0x1p48 * radix);
    constants_of(lanes)->scale = _mm256_set1_pd(1 / radix);
    doubles *previous = memset(lanes->temporary, 0, size->limbs * sizeof *previous);
    previous[0] = _mm256_set1_pd(1);
    for (size_t k = 1; k <= size->folds; k++) {
        doubles *fold = (doubles *)lanes->folds + k * size->limbs;
        divide_by_radix(lanes, fold, previous);
        previous = fold;
    }
}

static doubles digits_at(const struct bn_number values[], size_t index, size_t bits) {
    return (doubles){signed_digit(values[0], index, bits), signed_digit(values[1], index, bits),
                     signed_digit(values[2], index, bits), signed_digit(values[3], index, bits)};
}

/* Horner's rule in base R. Converting the higher digits to Montgomery form is the multiplication by
 * R that the rule needs. */
static void load(struct bn_lanes *lanes, bn_lane_word *number, const struct bn_number values[],
                 size_t longest) {
    doubles *result = (doubles *)number;
    const size_t limbs = lanes->size->limbs;
    const size_t limb_bits = lanes->size->limb_bits;
    memset(result, 0, limbs * sizeof *result);
    for (size_t part = BN_LIMB_BITS * longest / (limbs * limb_bits) + 1; part-- > 0;) {
        doubles carry = {0};
        for (size_t i = 0; i < limbs; i++) {
            const doubles sum = result[i] + digits_at(values, part * limbs + i, limb_bits);
            result[i] = _mm256_fmadd_pd(carry, constants_of(lanes)->scale, sum);
            if (i + 1 < limbs) {
                carry = round_to_radix(sum, constants_of(lanes));
                result[i] -= carry;
            }
        }
        bn_lanes_multiply(lanes, number, number, lanes->r_squared);
    }
}

/* a += m where `mask` is set, in limbs from 0 to radix - 1. Returns what overflows: -1, 0 or 1. */
static doubles add_modulus_unsigned(const struct bn_lanes *lanes, doubles *a, doubles mask) {
    const doubles *m = (const doubles *)lanes->folds;
    const doubles radix = 1 / constants_of(lanes)->scale;
    doubles carry = {0};
    for (size_t i = 0; i < lanes->size->limbs; i++) {
        const doubles sum = a[i] + _mm256_and_pd(m[i], mask) + carry;
        carry = _mm256_floor_pd(sum * constants_of(lanes)->scale);
        a[i] = _mm256_fnmadd_pd(carry, radix, sum);
    }
    return carry;
}

static void pack_lane(bn_limb *result, size_t limbs, const doubles *a, size_t lane,
                      const struct bn_lane_size *size) {
    bn_double_limb pending = 0;
    size_t pending_bits = 0;
    size_t next = 0;
    for (size_t i = 0; i < limbs; i++) {
        for (; pending_bits < BN_LIMB_BITS; pending_bits += size->limb_bits) {
            const int64_t digit = next < size->limbs ? (int64_t)a[next++][lane] : 0;
            pending |= (bn_double_limb)(bn_limb)digit << pending_bits;
        }
        result[i] = (bn_limb)pending;
        pending >>= BN_LIMB_BITS;
        pending_bits -= BN_LIMB_BITS;
    }
}

/* Multiplying by the radix and then dividing by it, unlike multiplying by 1, ends in (-m, m). */
static void store(struct bn_lanes *lanes, bn_limb *const results[], const size_t limbs[],
                  const bn_lane_word *a) {
    const doubles zero = {0};
    doubles *plain = (doubles *)lanes->temporary;
    memset(plain, 0, lanes->size->limbs * sizeof *plain);
    plain[1] = _mm256_set1_pd(1);
    bn_lanes_multiply(lanes, lanes->temporary, lanes->temporary, a);
    divide_by_radix(lanes, plain, plain);
    const doubles sign = add_modulus_unsigned(lanes, plain, zero);
    add_modulus_unsigned(lanes, plain, _mm256_cmp_pd(sign, zero, _CMP_LT_OQ));
    for (size_t lane = 0; lane < lanes->count; lane++) {
        pack_lane(results[lane], limbs[lane], plain, lane, lanes->size);
    }
}

const struct bn_lane_kind bn_fma_lanes = {
    .lanes = BN_FMA_LANES,
    .vector_words = VEC_LIMBS,
    .sizes = bn_fma_sizes,
    .lookups_per_limb = 4,
    .digit = digit,
    .begin = begin,
    .load = load,
    .store = store,
    .select = select_entries,
};
