/* The field of points.h for eight jobs: five limbs of 52 bits, with R = 2^260.
 *
 * IFMA reads 52 bits and no sign, so a factor must be carried and positive. Sums are neither until
 * fe_reduce, which leaves them below 2.01 * 2^256. A product is below ab / R + p. That is under
 * 1.3 * 2^256, or 3.01 * 2^256 if a factor came from fe_from_words. */
#ifndef AESNI_P256_FIELD_IFMA_H
#define AESNI_P256_FIELD_IFMA_H

#define VEC_BYTES 64
enum { FE_LIMBS = 5, LIMB_BITS = 52 };
#include "aesni/p256/field_limbs.h"

/* The limbs of p + 1. The other two are 0. */
#define P_LIMB_1 (UINT64_C(1) << 44)
#define P_LIMB_3 (UINT64_C(1) << 36)
#define P_LIMB_4 ((UINT64_C(1) << 48) - (UINT64_C(1) << 16))

INLINE fe fe_add(fe a, fe b) {
    UNROLLED for (int i = 0; i < FE_LIMBS; i++) {
        a.limb[i] += b.limb[i];
    }
    return a;
}

INLINE fe fe_subtract(fe a, fe b) {
    UNROLLED for (int i = 0; i < FE_LIMBS; i++) {
        a.limb[i] -= b.limb[i];
    }
    return a;
}

INLINE fe fe_negate_if(fe a, lane_word mask) {
    UNROLLED for (int i = 0; i < FE_LIMBS; i++) {
        a.limb[i] = (a.limb[i] ^ mask) - mask;
    }
    return a;
}

/* Takes away one p fewer than the top limb suggests, so that the rest is surely positive. */
INLINE fe fe_reduce(fe a) {
    const limb_vec excess = limbs_shift_signed(a.limb[TOP], 48) - 1;
    a.limb[0] += excess;
    a.limb[1] -= excess << 44;
    a.limb[3] -= excess << 36;
    a.limb[4] -= (excess << 48) - (excess << 16);
    return carry_limbs(a);
}

INLINE fe fe_factor(fe a) {
    return fe_reduce(a);
}

INLINE fe fe_one(void) {
    return fe_reduce((fe){.limb[TOP] = limbs_broadcast(UINT64_C(1) << LIMB_BITS)});
}

INLINE fe fe_from_words(const lane_word words[4]) {
    return split_words(words);
}

INLINE void fe_to_words(lane_word words[5], fe a) {
    join_limbs(words, a);
}

/* The halves of products have separate sums, which shortens the chains. Both are by column. */
struct columns {
    limb_vec low[2 * FE_LIMBS], high[2 * FE_LIMBS];
};

INLINE void clear_columns(struct columns *sum) {
    UNROLLED for (int i = 0; i < 2 * FE_LIMBS; i++) {
        sum->low[i] = i < 2 * FE_LIMBS - 1 ? limbs_new_zero() : limbs_broadcast(0);
        sum->high[i] = i > 0 ? limbs_new_zero() : limbs_broadcast(0);
    }
}

INLINE void add_product(struct columns *sum, int column, limb_vec a, limb_vec b) {
    sum->low[column] = limbs_add_low(sum->low[column], a, b);
    sum->high[column + 1] = limbs_add_high(sum->high[column + 1], a, b);
}

/* p is -1 modulo the radix, so each limb of Montgomery's quotient is a column's low 52 bits. */
INLINE void reduce_columns(fe *result, struct columns *sum) {
    UNROLLED for (int i = 0; i < FE_LIMBS; i++) {
        const limb_vec column = sum->low[i] + sum->high[i];
        add_product(sum, i + 1, column, limbs_broadcast(P_LIMB_1));
        sum->high[i + 1] += column >> LIMB_BITS;
        add_product(sum, i + 3, column, limbs_broadcast(P_LIMB_3));
        add_product(sum, i + 4, column, limbs_broadcast(P_LIMB_4));
    }
    fe rest;
    UNROLLED for (int i = 0; i < FE_LIMBS; i++) {
        rest.limb[i] = sum->low[FE_LIMBS + i] + sum->high[FE_LIMBS + i];
    }
    *result = carry_limbs(rest);
}

OUT_OF_LINE void fe_multiply(fe *result, const fe *a, const fe *b) {
    struct columns sum;
    clear_columns(&sum);
    UNROLLED for (int i = 0; i < FE_LIMBS; i++) {
        UNROLLED for (int j = 0; j < FE_LIMBS; j++) {
            add_product(&sum, i + j, a->limb[i], b->limb[j]);
        }
    }
    reduce_columns(result, &sum);
}

OUT_OF_LINE void fe_square(fe *result, const fe *a) {
    struct columns sum;
    clear_columns(&sum);
    UNROLLED for (int i = 0; i < FE_LIMBS; i++) {
        UNROLLED for (int j = i + 1; j < FE_LIMBS; j++) {
            add_product(&sum, i + j, a->limb[i], a->limb[j]);
        }
    }
    UNROLLED for (int i = 1; i < 2 * FE_LIMBS - 2; i++) {
        sum.low[i] += sum.low[i];
        sum.high[i + 1] += sum.high[i + 1];
    }
    UNROLLED for (int i = 0; i < FE_LIMBS; i++) {
        add_product(&sum, 2 * i, a->limb[i], a->limb[i]);
    }
    reduce_columns(result, &sum);
}

#endif
