/* A vector as 32-bit words, which is how counters and the hashes see it. */
#ifndef AESNI_VECTOR_WORDS_H
#define AESNI_VECTOR_WORDS_H

#include "aesni/vector/vector.h"

enum { VEC_WORDS = VEC_BYTES / 4 };

typedef uint32_t vec_words __attribute__((vector_size(VEC_BYTES)));

INLINE vec vec_add32(vec a, vec b) {
    return (vec)((vec_words)a + (vec_words)b);
}

INLINE vec vec_repeat32(uint32_t word) {
    return (vec)((vec_words){0} + word);
}

INLINE vec vec_right32(vec a, int bits) {
    return (vec)((vec_words)a >> bits);
}

/* To the left, by 1 to 31 bits. Compilers make one instruction of it where there is one. */
INLINE vec vec_rotate32(vec a, int bits) {
    return (vec)((vec_words)a << bits | (vec_words)a >> (32 - bits));
}

/* Each bit from `ones` where `mask` has a one, and otherwise from `zeros`. */
INLINE vec vec_choose(vec mask, vec ones, vec zeros) {
#if VEC_AVX512
    return _mm512_ternarylogic_epi64(mask, ones, zeros, 0xca);
#else
    return zeros ^ (mask & (ones ^ zeros));
#endif
}

INLINE vec vec_majority(vec a, vec b, vec c) {
#if VEC_AVX512
    return _mm512_ternarylogic_epi64(a, b, c, 0xe8);
#else
    return (a & b) | (c & (a | b));
#endif
}

/* Word i is word indices[i] of `a` followed by `b`. The indices are public. */
INLINE vec vec_permute32(vec a, vec b, vec_words indices) {
#if VEC_AVX512
    return _mm512_permutex2var_epi32(a, (vec)indices, b);
#else
    vec_words words = {0};
    for (int i = 0; i < VEC_WORDS; i++) {
        words[i] = ((vec_words)(indices[i] < VEC_WORDS ? a : b))[indices[i] % VEC_WORDS];
    }
    return (vec)words;
#endif
}

/* The same, with the bytes of each word reversed. */
INLINE vec vec_permute32_reversed(vec a, vec b, vec_words indices) {
#if VEC_AVX512
    return _mm512_permutex2var_epi8(a, (vec)(indices * 0x04040404 + 0x00010203), b);
#else
    const vec words = vec_permute32(a, b, indices);
    return vec_choose(vec_repeat32(0x00ff00ff), vec_rotate32(words, 8), vec_rotate32(words, 24));
#endif
}

/* Half a vector from each of two places, and back. */
INLINE vec vec_load_halves(const void *low, const void *high) {
#if VEC_AVX512
    return _mm512_inserti64x4(_mm512_castsi256_si512(_mm256_loadu_si256(low)),
                              _mm256_loadu_si256(high), 1);
#else
    vec halves;
    memcpy(&halves, low, VEC_BYTES / 2);
    memcpy((char *)&halves + VEC_BYTES / 2, high, VEC_BYTES / 2);
    return halves;
#endif
}

INLINE void vec_store_halves(void *low, void *high, vec halves) {
#if VEC_AVX512
    _mm256_storeu_si256(low, _mm512_castsi512_si256(halves));
    _mm256_storeu_si256(high, _mm512_extracti64x4_epi64(halves, 1));
#else
    memcpy(low, &halves, VEC_BYTES / 2);
    memcpy(high, (char *)&halves + VEC_BYTES / 2, VEC_BYTES / 2);
#endif
}

#endif
