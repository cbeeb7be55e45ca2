/* What the two fields on vectors share. Each first defines FE_LIMBS and LIMB_BITS. Their R is
 * 2^(FE_LIMBS * LIMB_BITS). */
#ifndef AESNI_P256_FIELD_LIMBS_H
#define AESNI_P256_FIELD_LIMBS_H

#include "aesni/vector/limbs.h"

#include <stdbool.h>

enum { LANES = VEC_LIMBS, TOP = FE_LIMBS - 1, SPARE_BITS = FE_LIMBS * LIMB_BITS - 256 };
#define LIMB_MASK ((UINT64_C(1) << LIMB_BITS) - 1)

typedef limb_vec lane_word;
typedef struct {
    limb_vec limb[FE_LIMBS];
} fe;

INLINE lane_word lanes_equal(lane_word a, uint64_t b) {
    return limbs_equal(a, limbs_broadcast(b));
}

/* The limbs below are integers. */

/* The limbs of a number times R / 2^256, which fills them. */
INLINE fe split_words(const lane_word words[4]) {
    fe a;
    a.limb[0] = words[0] << SPARE_BITS & LIMB_MASK;
    UNROLLED for (int i = 1; i < FE_LIMBS; i++) {
        const int place = i * LIMB_BITS - SPARE_BITS, word = place / 64, shift = place % 64;
        a.limb[i] = words[word] >> shift;
        if (shift + LIMB_BITS > 64) {
            a.limb[i] |= words[word + 1] << (64 - shift);
        }
        a.limb[i] &= LIMB_MASK;
    }
    return a;
}

/* Takes signed limbs, and leaves all but the top one with LIMB_BITS. */
INLINE fe carry_limbs(fe a) {
    UNROLLED for (int i = 0; i < TOP; i++) {
        a.limb[i + 1] += limbs_shift_signed(a.limb[i], LIMB_BITS);
        a.limb[i] &= LIMB_MASK;
    }
    return a;
}

/* The limbs must be carried. */
INLINE void join_limbs(lane_word words[5], fe a) {
    memset(words, 0, 5 * sizeof *words);
    UNROLLED for (int i = 0; i < FE_LIMBS; i++) {
        const int word = i * LIMB_BITS / 64, shift = i * LIMB_BITS % 64;
        words[word] |= a.limb[i] << shift;
        if (shift + LIMB_BITS > 64) {
            words[word + 1] |= a.limb[i] >> (64 - shift);
        }
    }
}

#endif
