/* Table look-ups that read every entry and keep one by a mask. */
#include "aesni/bignum/kernels.h"

#include <immintrin.h>

void bn_select_sse2(bn_limb *result, const bn_limb *table, size_t limbs, size_t entries,
                    bn_limb index) {
    const __m128i wanted = _mm_set1_epi32((int)index);
    for (size_t at = 0; at < limbs; at += 2) {
        __m128i kept = _mm_setzero_si128();
        __m128i position = _mm_setzero_si128();
        for (size_t entry = 0; entry < entries; entry++) {
            const __m128i piece = _mm_loadu_si128((const __m128i *)(table + entry * limbs + at));
            kept = _mm_or_si128(kept, _mm_and_si128(piece, _mm_cmpeq_epi32(position, wanted)));
            position = _mm_add_epi32(position, _mm_set1_epi32(1));
        }
        _mm_storeu_si128((__m128i *)(result + at), kept);
    }
}

/* Selects 4 * vectors limbs of each entry. `vectors` is a constant, so they stay in registers. */
__attribute__((target("avx2"), always_inline)) static inline void
select_columns(bn_limb *result, const bn_limb *table, size_t limbs, size_t entries, __m256i wanted,
               int vectors) {
    __m256i kept[4] = {{0}};
    __m256i position = _mm256_setzero_si256();
    for (size_t entry = 0; entry < entries; entry++) {
        const __m256i *pieces = (const __m256i *)(table + entry * limbs);
        const __m256i mask = _mm256_cmpeq_epi32(position, wanted);
#pragma GCC unroll 4
        for (int i = 0; i < vectors; i++) {
            const __m256i piece = _mm256_loadu_si256(pieces + i);
            kept[i] = _mm256_or_si256(kept[i], _mm256_and_si256(piece, mask));
        }
        position = _mm256_add_epi32(position, _mm256_set1_epi32(1));
    }
#pragma GCC unroll 4
    for (int i = 0; i < vectors; i++) {
        _mm256_storeu_si256((__m256i *)result + i, kept[i]);
    }
}

__attribute__((target("avx2"))) void bn_select_avx2(bn_limb *result, const bn_limb *table,
                                                    size_t limbs, size_t entries, bn_limb index) {
    const __m256i wanted = _mm256_set1_epi32((int)index);
    size_t at = 0;
    for (; at + 16 <= limbs; at += 16) {
        select_columns(result + at, table + at, limbs, entries, wanted, 4);
    }
    if (at < limbs) {
        select_columns(result + at, table + at, limbs, entries, wanted, 2);
    }
}
