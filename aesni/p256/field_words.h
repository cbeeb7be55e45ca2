/* The field of points.h for one job: four words, always below p, with R = 2^256. The source names
 * the generated kernels, as fe_multiply and fe_square. */
#ifndef AESNI_P256_FIELD_WORDS_H
#define AESNI_P256_FIELD_WORDS_H

#include "aesni/p256/number.h"

enum { LANES = 1, FE_LIMBS = 4 };
typedef uint64_t lane_word;
typedef p256_number fe;

/* All ones if they are equal; hidden from the compiler, which might skip loads by it. */
INLINE lane_word lanes_equal(lane_word a, uint64_t b) {
    lane_word mask = -(lane_word)(a == b);
    __asm__("" : "+r"(mask));
    return mask;
}

INLINE fe fe_one(void) {
    return (fe){{1, 0xffffffff00000000, UINT64_MAX, 0xfffffffe}};
}

INLINE fe fe_add(fe a, fe b) {
    return number_add_mod(a, b, P256_P);
}

INLINE fe fe_subtract(fe a, fe b) {
    return number_subtract_mod(a, b, P256_P);
}

INLINE fe fe_negate_if(fe a, lane_word mask) {
    return number_select(mask, fe_subtract((fe){0}, a), a);
}

INLINE fe fe_reduce(fe a) {
    return a;
}

INLINE fe fe_factor(fe a) {
    return a;
}

INLINE fe fe_from_words(const lane_word words[4]) {
    return (fe){{words[0], words[1], words[2], words[3]}};
}

INLINE void fe_to_words(lane_word words[5], fe a) {
    UNROLLED for (int i = 0; i < 5; i++) {
        words[i] = i < FE_LIMBS ? a.limb[i] : 0;
    }
}

#endif
