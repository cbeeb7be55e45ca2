/* The vector operations that C lacks or compilers do poorly. Define WITH_AVX2 first to use AVX2. */
#ifndef CELL_SIM_VECTOR_H
#define CELL_SIM_VECTOR_H

#include "cell/sim/core.h"

#ifdef WITH_AVX2
#include <immintrin.h>
#define TARGET __attribute__((target("avx2")))
#else
#define TARGET
#endif
#define INLINE static inline __attribute__((always_inline)) TARGET

#define ASCENDING ((u8x16){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})
/* The SPU's number for each byte of a register. */
#define BYTE_NUMBERS (ASCENDING ^ (uint8_t)LANE(0, 16))
/* What shufb gives for a control byte with its top bit set, by that byte's high four bits. */
#define SHUFFLE_CONSTANTS ((u8x16){0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 0x80, 0x80})

INLINE u32x4 splat(uint32_t word) {
    return (u32x4){word, word, word, word};
}

INLINE u32x4 select_bits(u32x4 if_clear, u32x4 if_set, u32x4 mask) {
    return (if_clear & ~mask) | (if_set & mask);
}

/* Converts between a register's byte order and the local store's, in either direction. */
INLINE u32x4 swap_order(u32x4 value) {
#ifdef WITH_AVX2
    return (u32x4)_mm_shuffle_epi8((__m128i)value, (__m128i)BYTE_NUMBERS);
#elif HOST_IS_LITTLE_ENDIAN
    u64x2 halves = (u64x2)value;
    return (u32x4)(u64x2){__builtin_bswap64(halves[1]), __builtin_bswap64(halves[0])};
#else
    return value;
#endif
}

/* Of the 32 bytes of `a` and then `b`, those that the low 5 bits of `numbers` name. */
INLINE u8x16 pick_bytes(u32x4 a, u32x4 b, u8x16 numbers) {
#ifdef WITH_AVX2
    __m128i lanes = (__m128i)(~numbers & 15);
    return (u8x16)_mm_blendv_epi8(_mm_shuffle_epi8((__m128i)a, lanes),
                                  _mm_shuffle_epi8((__m128i)b, lanes),
                                  _mm_slli_epi16((__m128i)numbers, 3));
#elif defined __clang__
    u8x16 picked = {0};
    for (int i = 0; i < 16; i++) {
        picked[i] = ((u8x16)(numbers[i] & 16 ? b : a))[LANE(numbers[i] & 15, 16)];
    }
    return picked;
#else
    return __builtin_shuffle((u8x16)a, (u8x16)b, numbers ^ (uint8_t)LANE(0, 16));
#endif
}

INLINE u8x16 shuffle_bytes(u32x4 a, u32x4 b, u8x16 control) {
#ifdef WITH_AVX2
    __m128i constant = _mm_shuffle_epi8((__m128i)SHUFFLE_CONSTANTS, (__m128i)(control >> 4));
    return (u8x16)_mm_blendv_epi8((__m128i)pick_bytes(a, b, control), constant, (__m128i)control);
#else
    u8x16 constant = (u8x16)(control >= 0xc0) & ((u8x16)(control < 0xe0) | 0x80);
    return (pick_bytes(a, b, control) & (u8x16)(control < 0x80)) | constant;
#endif
}

/* Each word's low halfwords, as signed numbers. */
INLINE u32x4 multiply_low(u32x4 a, u32x4 b) {
#ifdef __SSE2__
    return (u32x4)__builtin_ia32_pmaddwd128((s16x8)(a & 0xffff), (s16x8)b);
#else
    return (u32x4)(((s32x4)(a << 16) >> 16) * ((s32x4)(b << 16) >> 16));
#endif
}

/* Each of `lanes` lanes is filled from one bit. */
INLINE u8x16 expand_bits(uint32_t bits, int lanes) {
    u8x16 mask = {0};
    for (int i = 0; i < 16; i++) {
        mask[LANE(i, 16)] = -(bits >> (lanes - 1 - i * lanes / 16) & 1);
    }
    return mask;
}

INLINE u32x4 shift_bytes_left(u32x4 value, uint32_t count) {
    u8x16 numbers = BYTE_NUMBERS + (uint8_t)(count & 31);
    return (u32x4)(pick_bytes(value, value, numbers) & (u8x16)((s8x16)numbers < 16));
}

INLINE u32x4 shift_bytes_right(u32x4 value, uint32_t count) {
    u8x16 numbers = BYTE_NUMBERS - (uint8_t)(count & 31);
    return (u32x4)(pick_bytes(value, value, numbers) & (u8x16)((s8x16)numbers >= 0));
}

INLINE u32x4 rotate_bytes(u32x4 value, uint32_t count) {
    return (u32x4)pick_bytes(value, value, BYTE_NUMBERS + (uint8_t)count);
}

/* `next` holds, in each half, the bits that are to come in. */
INLINE u32x4 shift_bits_left(u32x4 value, u32x4 next, uint32_t count) {
    return (u32x4)((u64x2)value << (count & 7) | (u64x2)next >> 1 >> (63 - (count & 7)));
}

INLINE u32x4 shift_bits_right(u32x4 value, uint32_t count) {
    u64x2 next = (u64x2)shift_bytes_right(value, 8);
    return (u32x4)((u64x2)value >> (count & 7) | next << 1 << (63 - (count & 7)));
}

#endif
