/* Loading and storing a block of 16 bytes, or its start without touching the bytes after it. */
#ifndef AESNI_VECTOR_BLOCK_H
#define AESNI_VECTOR_BLOCK_H

#include "aesni/unroll.h"

#include <immintrin.h>
#include <stdint.h>
#include <string.h>

INLINE __m128i block_load(const void *from) {
    return _mm_loadu_si128((const __m128i *)from);
}

INLINE void block_store(void *to, __m128i block) {
    _mm_storeu_si128((__m128i *)to, block);
}

INLINE __m128i block_reverse(__m128i block) {
    return _mm_shuffle_epi8(block,
                            _mm_set_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
}

INLINE uint64_t load_bytes(const uint8_t *from, size_t len) {
    uint64_t value = 0;
    memcpy(&value, from, len);
    return value;
}

/* 1 to 16 bytes, padded with zeros: by a mask, or by loads that overlap one another. */
INLINE __m128i block_load_start(const uint8_t *from, size_t len) {
#ifdef __AVX512VL__
    return _mm_maskz_loadu_epi8((__mmask16)_bzhi_u32(~0U, len), from);
#else
    uint64_t low = 0;
    uint64_t high = 0;
    if (len > 8) {
        low = load_bytes(from, 8);
        high = load_bytes(from + len - 8, 8) >> 8 * (16 - len);
    } else if (len >= 4) {
        low = load_bytes(from, 4) | load_bytes(from + len - 4, 4) << 8 * (len - 4);
    } else {
        low = load_bytes(from, 1) | load_bytes(from + len / 2, 1) << 8 * (len / 2) |
              load_bytes(from + len - 1, 1) << 8 * (len - 1);
    }
    return _mm_set_epi64x((long long)high, (long long)low);
#endif
}

/* The first 1 to 16 bytes. */
INLINE void block_store_start(uint8_t *to, __m128i block, size_t len) {
    if (len == 16) {
        block_store(to, block);
        return;
    }
    uint64_t rest = (uint64_t)_mm_cvtsi128_si64(block);
    if (len & 8) {
        memcpy(to, &rest, 8);
        to += 8;
        rest = (uint64_t)_mm_extract_epi64(block, 1);
    }
    UNROLLED for (size_t piece = 4; piece > 0; piece /= 2) {
        if (len & piece) {
            memcpy(to, &rest, piece);
            to += piece;
            rest >>= 8 * piece;
        }
    }
}

#endif
