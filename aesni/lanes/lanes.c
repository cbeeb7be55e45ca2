/* The lanes' set-up, conversions and table look-up. Every double here is a whole number, or one
 * divided by the radix, so none is denormal. Only sums with the rounder are inexact. */
#include "aesni/lanes/lanes.h"

#include "aesni/lanes/digits.h"
#include "aesni/unroll.h"

#include <immintrin.h>
#include <string.h>

enum { MXCSR_NEAREST_ALL_MASKED = 0x1f80 };

unsigned bn_lanes_begin(void) {
    const unsigned callers_state = _mm_getcsr();
    _mm_setcsr(MXCSR_NEAREST_ALL_MASKED);
    return callers_state;
}

void bn_lanes_end(unsigned callers_state) {
    _mm_setcsr(callers_state);
}

static bn_lane_limb round_to_radix(bn_lane_limb a, const struct bn_lane_work *work) {
    return (a + work->rounder) - work->rounder;
}

/* a * b = *high + the result, where *high is a multiple of the radix. */
static bn_lane_limb split_product(bn_lane_limb *high, bn_lane_limb a, bn_lane_limb b,
                                  const struct bn_lane_work *work) {
    *high = _mm256_fmadd_pd(a, b, work->rounder) - work->rounder;
    return _mm256_fmsub_pd(a, b, *high);
}

/* One row of Montgomery's reduction. The result's magnitude is at most m / 2 + |a| / radix. */
static void divide_by_radix(const struct bn_lanes *lanes, bn_lane_limb *result,
                            const bn_lane_limb *a) {
    const struct bn_lane_work *work = &lanes->work;
    const bn_lane_limb *m = lanes->folds;
    const size_t limbs = lanes->size->limbs;
    bn_lane_limb high;
    const bn_lane_limb quotient = split_product(&high, a[0], work->inverse, work);
    bn_lane_limb carry = a[0] + split_product(&high, quotient, m[0], work);
    for (size_t i = 1; i < limbs; i++) {
        bn_lane_limb column = _mm256_fmadd_pd(high, work->scale, a[i]);
        column += split_product(&high, quotient, m[i], work);
        const bn_lane_limb excess = round_to_radix(column, work);
        result[i - 1] = _mm256_fmadd_pd(carry, work->scale, column - excess);
        carry = excess;
    }
    result[limbs - 1] = (high + carry) * work->scale;
}

void bn_lanes_init(struct bn_lanes *lanes, const struct bn_lane_modulus *const moduli[BN_LANES]) {
#define GATHER(field)                                                                              \
    {                                                                                              \
        moduli[0]->field, moduli[1]->field, moduli[2]->field, moduli[3]->field                     \
    }
    const struct bn_lane_size *size = lanes->size = moduli[0]->size;
    const double radix = (double)((int64_t)1 << size->limb_bits);
    lanes->work.rounder = _mm256_set1_pd(25 * 0x1p48 * radix);
    lanes->work.scale = _mm256_set1_pd(1 / radix);
    lanes->work.inverse = (bn_lane_limb)GATHER(inverse);
    for (size_t i = 0; i < size->limbs; i++) {
        lanes->folds[i] = (bn_lane_limb)GATHER(value[i]);
        lanes->one[i] = (bn_lane_limb)GATHER(one[i]);
        lanes->r_squared[i] = (bn_lane_limb)GATHER(r_squared[i]);
        lanes->temporary[i] = _mm256_set1_pd(i == 0);
    }
#undef GATHER
    const bn_lane_limb *previous = lanes->temporary;
    for (size_t k = 1; k <= size->folds; k++) {
        divide_by_radix(lanes, lanes->folds + k * size->limbs, previous);
        previous = lanes->folds + k * size->limbs;
    }
}

void bn_lanes_wipe(struct bn_lanes *lanes) {
    const size_t limbs = lanes->size->limbs;
    bn_lane_limbs_wipe(&lanes->work.inverse, 1);
    bn_lane_limbs_wipe(lanes->work.scratch, 2 + limbs);
    bn_lane_limbs_wipe(lanes->one, limbs);
    bn_lane_limbs_wipe(lanes->r_squared, limbs);
    bn_lane_limbs_wipe(lanes->temporary, limbs);
    bn_lane_limbs_wipe(lanes->folds, (1 + lanes->size->folds) * limbs);
}

static bn_lane_limb digits_at(const struct bn_number values[BN_LANES], size_t index, size_t bits) {
    return (bn_lane_limb){(double)bn_signed_digit(values[0], index, bits),
                          (double)bn_signed_digit(values[1], index, bits),
                          (double)bn_signed_digit(values[2], index, bits),
                          (double)bn_signed_digit(values[3], index, bits)};
}

/* Horner's rule in base R. The Montgomery form of the part above is that part times R already. */
void bn_lanes_load(struct bn_lanes *lanes, bn_lane_limb *result,
                   const struct bn_number values[BN_LANES]) {
    const size_t limbs = lanes->size->limbs;
    const size_t limb_bits = lanes->size->limb_bits;
    size_t longest = 0;
    for (size_t lane = 0; lane < BN_LANES; lane++) {
        longest = values[lane].count > longest ? values[lane].count : longest;
    }
    memset(result, 0, limbs * sizeof *result);
    for (size_t part = BN_LIMB_BITS * longest / (limbs * limb_bits) + 1; part-- > 0;) {
        bn_lane_limb carry = {0};
        for (size_t i = 0; i < limbs; i++) {
            const bn_lane_limb sum = result[i] + digits_at(values, part * limbs + i, limb_bits);
            result[i] = _mm256_fmadd_pd(carry, lanes->work.scale, sum);
            if (i + 1 < limbs) {
                carry = round_to_radix(sum, &lanes->work);
                result[i] -= carry;
            }
        }
        bn_lanes_multiply(lanes, result, result, lanes->r_squared);
    }
}

/* a += m where `mask` is set, in limbs from 0 to radix - 1. Returns what overflows: -1, 0 or 1. */
static bn_lane_limb add_modulus_unsigned(const struct bn_lanes *lanes, bn_lane_limb *a,
                                         bn_lane_limb mask) {
    const bn_lane_limb radix = 1 / lanes->work.scale;
    bn_lane_limb carry = {0};
    for (size_t i = 0; i < lanes->size->limbs; i++) {
        const bn_lane_limb sum = a[i] + _mm256_and_pd(lanes->folds[i], mask) + carry;
        carry = _mm256_floor_pd(sum * lanes->work.scale);
        a[i] = _mm256_fnmadd_pd(carry, radix, sum);
    }
    return carry;
}

static void pack_lane(bn_limb *result, size_t limbs, const bn_lane_limb *a, size_t lane,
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
void bn_lanes_store(struct bn_lanes *lanes, bn_limb *const results[BN_LANES],
                    const size_t limbs[BN_LANES], const bn_lane_limb *a) {
    const bn_lane_limb zero = {0};
    bn_lane_limb *plain = lanes->temporary;
    memset(plain, 0, lanes->size->limbs * sizeof *plain);
    plain[1] = _mm256_set1_pd(1);
    bn_lanes_multiply(lanes, plain, plain, a);
    divide_by_radix(lanes, plain, plain);
    const bn_lane_limb sign = add_modulus_unsigned(lanes, plain, zero);
    add_modulus_unsigned(lanes, plain, _mm256_cmp_pd(sign, zero, _CMP_LT_OQ));
    for (size_t lane = 0; lane < BN_LANES; lane++) {
        pack_lane(results[lane], limbs[lane], plain, lane, lanes->size);
    }
}

enum { WIDE_SELECT = 12, NARROW_SELECT = 6 }; /* limbs at a time; no size has fewer than 6 */

INLINE void select_in_steps(bn_lane_limb *result, const bn_lane_limb *table, size_t limbs,
                            size_t entries, __m256i wanted, size_t step) {
    for (size_t done = 0; done < limbs; done += step) {
        const size_t at = done + step <= limbs ? done : limbs - step;
        bn_lane_limb kept[WIDE_SELECT] = {{0}};
        __m256i position = _mm256_setzero_si256();
        for (size_t entry = 0; entry < entries; entry++) {
            const bn_lane_limb *piece = table + entry * limbs + at;
            const __m256d mask = _mm256_castsi256_pd(_mm256_cmpeq_epi64(position, wanted));
            UNROLLED
            for (size_t i = 0; i < step; i++) {
                kept[i] = _mm256_or_pd(kept[i], _mm256_and_pd(piece[i], mask));
            }
            position = _mm256_add_epi64(position, _mm256_set1_epi64x(1));
        }
        UNROLLED
        for (size_t i = 0; i < step; i++) {
            result[at + i] = kept[i];
        }
    }
}

void bn_lanes_select(const struct bn_lanes *lanes, bn_lane_limb *result, const bn_lane_limb *table,
                     size_t entries, const bn_limb index[BN_LANES]) {
    const size_t limbs = lanes->size->limbs;
    const __m256i wanted = _mm256_loadu_si256((const __m256i *)index);
    if (limbs >= WIDE_SELECT) {
        select_in_steps(result, table, limbs, entries, wanted, WIDE_SELECT);
    } else {
        select_in_steps(result, table, limbs, entries, wanted, NARROW_SELECT);
    }
}
