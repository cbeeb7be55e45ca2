/* The field of points.h for four jobs: six signed limbs in doubles, with a radix of 2^48 and
 * R = 2^288. Rounding must be to nearest. Every double is a whole number, so none is denormal.
 *
 * At weight 1, a limb's magnitude is at most 2^47 + 2^6. R is so much larger than p that the top
 * limbs of products stay below 2^23, so sums only need carrying. Top limbs may reach 2^30. */
#ifndef AESNI_P256_FIELD_FMA_H
#define AESNI_P256_FIELD_FMA_H

#define VEC_BYTES 32
enum { FE_LIMBS = 6, LIMB_BITS = 48 };
#include "aesni/p256/field_limbs.h"

typedef __m256d doubles;
#define ALL _mm256_set1_pd

#define RADIX 0x1p48
/* The last bit of a sum with this is worth 1, while the addend is below 2^51 in magnitude. */
#define UNIT_ROUNDER 0x1.8p52
#define ROUNDER (UNIT_ROUNDER * RADIX)

INLINE fe fe_one(void) {
    const limb_vec power = (limb_vec)ALL(0x1p32), minus = (limb_vec)ALL(-0x1p32);
    return (fe){{[0] = power, [2] = minus, [4] = minus, [5] = (limb_vec)ALL(0x1p16)}};
}

INLINE fe fe_add(fe a, fe b) {
    UNROLLED for (int i = 0; i < FE_LIMBS; i++) {
        a.limb[i] = (limb_vec)((doubles)a.limb[i] + (doubles)b.limb[i]);
    }
    return a;
}

INLINE fe fe_subtract(fe a, fe b) {
    UNROLLED for (int i = 0; i < FE_LIMBS; i++) {
        a.limb[i] = (limb_vec)((doubles)a.limb[i] - (doubles)b.limb[i]);
    }
    return a;
}

INLINE fe fe_negate_if(fe a, lane_word mask) {
    UNROLLED for (int i = 0; i < FE_LIMBS; i++) {
        a.limb[i] ^= mask << 63;
    }
    return a;
}

/* Every limb carries at once, so none waits for another. */
INLINE fe fe_reduce(fe a) {
    doubles carry = {0};
    UNROLLED for (int i = 0; i < FE_LIMBS; i++) {
        doubles limb = (doubles)a.limb[i], excess = {0};
        if (i < TOP) {
            excess = (limb + ROUNDER) - ROUNDER;
            limb -= excess;
        }
        a.limb[i] = (limb_vec)(i > 0 ? _mm256_fmadd_pd(carry, ALL(1 / RADIX), limb) : limb);
        carry = excess;
    }
    return a;
}

INLINE fe fe_factor(fe a) {
    return a;
}

INLINE fe fe_from_words(const lane_word words[4]) {
    fe a = split_words(words);
    UNROLLED for (int i = 0; i < FE_LIMBS; i++) {
        a.limb[i] = (limb_vec)((doubles)(a.limb[i] | (limb_vec)ALL(0x1p52)) - 0x1p52);
    }
    return a;
}

INLINE void fe_to_words(lane_word words[5], fe a) {
    UNROLLED for (int i = 0; i < FE_LIMBS; i++) {
        a.limb[i] = (limb_vec)((doubles)a.limb[i] + UNIT_ROUNDER) - (limb_vec)ALL(UNIT_ROUNDER);
    }
    /* Takes away the multiple of p that leaves about p / 2 to 3p / 2. */
    const limb_vec excess = limbs_shift_signed(a.limb[TOP] - (1 << 15), 16);
    a.limb[0] += excess;
    a.limb[2] -= excess;
    a.limb[4] += (excess << 32) - excess;
    a.limb[5] -= excess << 16;
    join_limbs(words, carry_limbs(a));
}

/* A column of products is two doubles. `high` starts at ROUNDER, so a multiply-add into it rounds
 * the product to whole radixes. Its change is exact, a second multiply-add recovers what was lost,
 * and `low` collects that. `low` starts at -UNIT_ROUNDER, which cancels the rounder of the column
 * below when that one's `high` is carried in.
 *
 * Bounds, for weights whose product is 4: five products of 2^96 keep `high` within 2^99 of its
 * start, and eight losses of 2^47 keep `low` within 2^51 of its own. The largest total is column
 * 7's, which takes in those of columns 5, 3 and 1: 12 products and 20 losses, or 88 * 2^46. A
 * factor from fe_from_words has half the weight and a sixth full limb, and gives less. */
struct column {
    doubles high, low;
};

enum { COLUMNS = 2 * FE_LIMBS - 1, BLOCK = 4 };

INLINE void add_product(struct column *sum, doubles a, doubles b) {
    const doubles high = _mm256_fmadd_pd(a, b, sum->high);
    sum->low += _mm256_fmadd_pd(a, b, sum->high - high);
    sum->high = high;
    PIN(sum->low);
}

INLINE void first_product(struct column *sum, doubles a, doubles b, double low) {
    sum->high = _mm256_fmadd_pd(a, b, ALL(ROUNDER));
    sum->low = _mm256_fmadd_pd(a, b, (ROUNDER + low) - sum->high);
    PIN(sum->low);
}

/* Starts columns `from` to `to` - 1 with their products of a and b. They take turns, since each
 * product waits for the one before it in its column. */
INLINE void sum_block(struct column sums[COLUMNS], int from, int to, const fe *a, const fe *b,
                      bool square) {
    UNROLLED for (int i = 0; i < FE_LIMBS; i++) {
        FORGET_LOADS();
        const doubles x = (doubles)a->limb[i];
        UNROLLED for (int j = 0; j < FE_LIMBS; j++) {
            const int k = i + j;
            if (k < from || k >= to || (square && j < i)) {
                continue;
            }
            doubles factor = x;
            if (square && j > i) {
                factor += x;
            }
            if (i == 0 || j == TOP) {
                first_product(&sums[k], factor, (doubles)b->limb[j], k > 0 ? -UNIT_ROUNDER : 0);
            } else {
                add_product(&sums[k], factor, (doubles)b->limb[j]);
            }
        }
    }
}

/* p + 1 has the limbs 0, 0, 1, 0, 1 - 2^32, 2^16. So Montgomery's reduction moves each of the low
 * six totals, whole and uncarried, to three higher columns. */
INLINE void finish_block(doubles *totals, struct column sums[COLUMNS], int from, int to) {
    UNROLLED for (int i = 0; i < FE_LIMBS; i++) {
        if (i + 5 >= from && i + 5 < to) {
            add_product(&sums[i + 5], totals[i], ALL(0x1p16));
        }
    }
    UNROLLED for (int i = 0; i < FE_LIMBS; i++) {
        if (i + 4 >= from && i + 4 < to) {
            add_product(&sums[i + 4], totals[i], ALL(1 - 0x1p32));
        }
    }
    UNROLLED for (int k = 0; k < COLUMNS; k++) {
        if (k >= from && k < to) {
            totals[k] = sums[k].low;
            if (k > 0) {
                totals[k] = _mm256_fmadd_pd(sums[k - 1].high, ALL(1 / RADIX), totals[k]);
            }
            if (k >= 2 && k < 2 + FE_LIMBS) {
                totals[k] += totals[k - 2];
            }
            PIN(totals[k]);
        }
    }
}

INLINE void multiply_columns(fe *result, const fe *a, const fe *b, bool square) {
    struct column sums[COLUMNS];
    doubles totals[COLUMNS + 1];
    UNROLLED for (int from = 0; from < COLUMNS; from += BLOCK) {
        sum_block(sums, from, from + BLOCK, a, b, square);
        finish_block(totals, sums, from, from + BLOCK);
    }
    totals[COLUMNS] = _mm256_fmadd_pd(sums[COLUMNS - 1].high, ALL(1 / RADIX), ALL(-UNIT_ROUNDER));
    fe rest;
    UNROLLED for (int i = 0; i < FE_LIMBS; i++) {
        rest.limb[i] = (limb_vec)totals[FE_LIMBS + i];
    }
    *result = fe_reduce(rest);
}

OUT_OF_LINE void fe_multiply(fe *result, const fe *a, const fe *b) {
    multiply_columns(result, a, b, false);
}

OUT_OF_LINE void fe_square(fe *result, const fe *a) {
    multiply_columns(result, a, a, true);
}

#endif
