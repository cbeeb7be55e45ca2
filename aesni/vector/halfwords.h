/* A vector as signed 16-bit halfwords, which is how ML-KEM sees it. Sums and products wrap. */
#ifndef AESNI_VECTOR_HALFWORDS_H
#define AESNI_VECTOR_HALFWORDS_H

#include "aesni/vector/vector.h"

enum { VEC_HALFWORDS = VEC_BYTES / 2 };

typedef uint16_t vec_halfwords __attribute__((vector_size(VEC_BYTES)));

/* Defines a function that is one instruction, which works on each 128-bit block by itself. */
#if VEC_BYTES == 64 && !VEC_AVX512
#define BLOCKWISE(function, instruction)                                                           \
    INLINE vec function(vec a, vec b) {                                                            \
        for (int i = 0; i < 4; i++) {                                                              \
            ((__m128i *)&a)[i] = _mm_##instruction(((__m128i *)&a)[i], ((__m128i *)&b)[i]);        \
        }                                                                                          \
        return a;                                                                                  \
    }
#else
#define BLOCKWISE(function, instruction)                                                           \
    INLINE vec function(vec a, vec b) {                                                            \
        return VEC_INTRINSIC(instruction)(a, b);                                                   \
    }
#endif

BLOCKWISE(vec_add16, add_epi16)
BLOCKWISE(vec_sub16, sub_epi16)
BLOCKWISE(vec_min16_unsigned, min_epu16)
BLOCKWISE(vec_mul16, mullo_epi16)
BLOCKWISE(vec_mul16_high, mulhi_epi16)     /* a b / 2^16, rounded down */
BLOCKWISE(vec_mul16_rounded, mulhrs_epi16) /* a b / 2^15, to the nearest */
BLOCKWISE(vec_dot16, madd_epi16)           /* each word is the sum of its halves' products */
BLOCKWISE(vec_pick8, shuffle_epi8)         /* byte i of a block is byte b[i] of a's, or 0 if < 0 */
#undef BLOCKWISE

INLINE vec vec_repeat16(int value) {
    return (vec)((vec_halfwords){0} + (uint16_t)value);
}

INLINE vec vec_left16(vec a, int bits) {
    return (vec)((vec_halfwords)a << bits);
}

/* Shifts in zeros. */
INLINE vec vec_right16(vec a, int bits) {
    return (vec)((vec_halfwords)a >> bits);
}

/* The even halfwords of one vector, and the odd ones of another. */
INLINE vec vec_blend16(vec even, vec odd) {
#if VEC_AVX512
    return _mm512_mask_blend_epi16(0xaaaaaaaa, even, odd);
#elif VEC_BYTES == 64
    return (even & 0x0000ffff0000ffff) | (odd & ~0x0000ffff0000ffff);
#elif VEC_BYTES == 32
    return _mm256_blend_epi16(even, odd, 0xaa);
#else
    return _mm_blend_epi16(even, odd, 0xaa);
#endif
}

#endif
