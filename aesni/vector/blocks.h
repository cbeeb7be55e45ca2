/* A vector as VEC_BLOCKS blocks of 16 bytes, which is how AES and GHASH see it. */
#ifndef AESNI_VECTOR_BLOCKS_H
#define AESNI_VECTOR_BLOCKS_H

#include "aesni/vector/block.h"
#include "aesni/vector/vector.h"

#define VEC_BLOCKS (VEC_BYTES / 16)

union vec_blocks {
    vec whole;
    __m128i blocks[VEC_BLOCKS];
};

/* Defines `vec name(vec a, vec b)` as an instruction that acts on each block alone. `narrow` and
 * `wide` end the names of its intrinsics, and the rest are their arguments. */
#if VEC_BYTES == 32 || VEC_AVX512
#define BLOCKWISE(name, narrow, wide, ...)                                                         \
    INLINE vec name(vec a, __attribute__((unused)) vec b) {                                        \
        return VEC_INTRINSIC(wide)(__VA_ARGS__);                                                   \
    }
#else
#define BLOCKWISE(name, narrow, wide, ...)                                                         \
    INLINE vec name(vec first, vec second) {                                                       \
        union vec_blocks x = {first}, y = {second};                                                \
        for (int i = 0; i < VEC_BLOCKS; i++) {                                                     \
            __attribute__((unused)) const __m128i a = x.blocks[i], b = y.blocks[i];                \
            x.blocks[i] = _mm_##narrow(__VA_ARGS__);                                               \
        }                                                                                          \
        return x.whole;                                                                            \
    }
#endif

BLOCKWISE(vec_aesenc, aesenc_si128, aesenc_epi128, a, b)
BLOCKWISE(vec_aesenclast, aesenclast_si128, aesenclast_epi128, a, b)
BLOCKWISE(vec_aesdec, aesdec_si128, aesdec_epi128, a, b)
BLOCKWISE(vec_aesdeclast, aesdeclast_si128, aesdeclast_epi128, a, b)
BLOCKWISE(vec_clmul_low, clmulepi64_si128, clmulepi64_epi128, a, b, 0x00)
BLOCKWISE(vec_clmul_high, clmulepi64_si128, clmulepi64_epi128, a, b, 0x11)
BLOCKWISE(vec_clmul_low_by_high, clmulepi64_si128, clmulepi64_epi128, a, b, 0x10)
BLOCKWISE(vec_shuffle8, shuffle_epi8, shuffle_epi8, a, b)
BLOCKWISE(vec_low_halves, unpacklo_epi64, unpacklo_epi64, a, b)
BLOCKWISE(vec_high_halves, unpackhi_epi64, unpackhi_epi64, a, b)
BLOCKWISE(vec_swap_halves_of_first, shuffle_epi32, shuffle_epi32, a, 0x4e)

/* A vector whose block i has the halves `high + i * high_step` and `low + i * low_step`. Unlike a
 * broadcast, it folds to a constant. */
INLINE vec vec_series(uint64_t high, uint64_t low, uint64_t high_step, uint64_t low_step) {
    vec series = {0};
    UNROLLED for (int i = 0; i < VEC_BLOCKS; i++, low += low_step, high += high_step) {
        series[2 * i] = (long long)low;
        series[2 * i + 1] = (long long)high;
    }
    return series;
}

INLINE vec vec_constant(uint64_t high, uint64_t low) {
    return vec_series(high, low, 0, 0);
}

INLINE vec vec_reverse(vec blocks) {
    return vec_shuffle8(blocks, vec_constant(0x0001020304050607, 0x08090a0b0c0d0e0f));
}

INLINE vec vec_swap_halves(vec blocks) {
    return vec_swap_halves_of_first(blocks, blocks);
}

/* Moving blocks about:
 *
 *   vec_first(v)             the first block
 *   vec_xor_blocks(v)        the XOR of all
 *   vec_broadcast(b)         b in every block
 *   vec_from_block(b)        b, then zeros
 *   vec_join(a, b)           a, then b if there is room, then zeros
 *   vec_shift_in(b, v)       b, then all of v but its last block
 *   vec_load_part(p, n)      1 to VEC_BYTES - 1 bytes, then zeros
 *   vec_store_part(p, v, n)  the first 1 to VEC_BYTES - 1 bytes
 *
 * Only with four blocks:
 *
 *   vec_block(v, i)          block i
 *   vec_gather(bs)           bs[i] in block i
 *   vec_even_blocks(a, b)    blocks 0 and 2 of a, then of b
 *   vec_odd_blocks(a, b)     blocks 1 and 3 likewise
 */
#if VEC_AVX512

#define vec_first _mm512_castsi512_si128
#define vec_broadcast _mm512_broadcast_i32x4
#define vec_from_block _mm512_zextsi128_si512
#define vec_join(first, second) _mm512_zextsi256_si512(_mm256_set_m128i(second, first))
#define vec_even_blocks(a, b) _mm512_shuffle_i64x2(a, b, 0x88)
#define vec_odd_blocks(a, b) _mm512_shuffle_i64x2(a, b, 0xdd)
#define vec_shift_in(block, blocks) _mm512_alignr_epi64(blocks, vec_broadcast(block), 6)
#define vec_load_part(from, len) _mm512_maskz_loadu_epi8(_bzhi_u64(~0ULL, len), from)
#define vec_store_part(to, blocks, len) _mm512_mask_storeu_epi8(to, _bzhi_u64(~0ULL, len), blocks)

INLINE __m128i vec_block(vec blocks, int i) {
    return i == 0   ? vec_first(blocks)
           : i == 1 ? _mm512_extracti32x4_epi32(blocks, 1)
           : i == 2 ? _mm512_extracti32x4_epi32(blocks, 2)
                    : _mm512_extracti32x4_epi32(blocks, 3);
}

INLINE vec vec_gather(const __m128i *blocks) {
    return _mm512_inserti64x4(_mm512_castsi256_si512(_mm256_set_m128i(blocks[1], blocks[0])),
                              _mm256_set_m128i(blocks[3], blocks[2]), 1);
}

INLINE __m128i vec_xor_blocks(vec blocks) {
    const __m256i half = _mm512_castsi512_si256(blocks) ^ _mm512_extracti64x4_epi64(blocks, 1);
    return _mm256_castsi256_si128(half) ^ _mm256_extracti128_si256(half, 1);
}

#elif VEC_BYTES == 32

#define vec_first _mm256_castsi256_si128
#define vec_broadcast _mm256_broadcastsi128_si256
#define vec_from_block _mm256_zextsi128_si256
#define vec_second(blocks) _mm256_extracti128_si256(blocks, 1)
#define vec_join(first, second) _mm256_set_m128i(second, first)
#define vec_shift_in(block, blocks) vec_join(block, vec_first(blocks))

INLINE __m128i vec_xor_blocks(vec blocks) {
    return vec_first(blocks) ^ vec_second(blocks);
}

INLINE vec vec_load_part(const uint8_t *from, size_t len) {
    return len > 16 ? vec_join(block_load(from), block_load_start(from + 16, len - 16))
                    : vec_from_block(block_load_start(from, len));
}

INLINE void vec_store_part(uint8_t *to, vec blocks, size_t len) {
    if (len > 16) {
        block_store(to, vec_first(blocks));
        block_store_start(to + 16, vec_second(blocks), len - 16);
    } else {
        block_store_start(to, vec_first(blocks), len);
    }
}

#elif VEC_BYTES == 16

#define vec_first(blocks) (blocks)
#define vec_xor_blocks(blocks) (blocks)
#define vec_broadcast(block) (block)
#define vec_from_block(block) (block)
#define vec_join(first, second) ((void)(second), (first))
#define vec_shift_in(block, blocks) (block)
#define vec_load_part block_load_start
#define vec_store_part block_store_start

#else

INLINE __m128i vec_block(vec blocks, int i) {
    return (union vec_blocks){blocks}.blocks[i];
}

#define vec_first(blocks) vec_block(blocks, 0)

INLINE vec vec_gather(const __m128i *blocks) {
    return vec_load(blocks);
}

INLINE __m128i vec_xor_blocks(vec blocks) {
    const union vec_blocks x = {blocks};
    return x.blocks[0] ^ x.blocks[1] ^ x.blocks[2] ^ x.blocks[3];
}

INLINE vec vec_even_blocks(vec a, vec b) {
    return (vec){a[0], a[1], a[4], a[5], b[0], b[1], b[4], b[5]};
}

INLINE vec vec_odd_blocks(vec a, vec b) {
    return (vec){a[2], a[3], a[6], a[7], b[2], b[3], b[6], b[7]};
}

INLINE vec vec_join(__m128i first, __m128i second) {
    return (vec){first[0], first[1], second[0], second[1]};
}

INLINE vec vec_broadcast(__m128i block) {
    return vec_gather((const __m128i[]){block, block, block, block});
}

INLINE vec vec_from_block(__m128i block) {
    return (vec){block[0], block[1]};
}

INLINE vec vec_shift_in(__m128i block, vec blocks) {
    const union vec_blocks x = {blocks};
    return vec_gather((const __m128i[]){block, x.blocks[0], x.blocks[1], x.blocks[2]});
}

INLINE vec vec_load_part(const uint8_t *from, size_t len) {
    vec blocks = {0};
    memcpy(&blocks, from, len);
    return blocks;
}

INLINE void vec_store_part(uint8_t *to, vec blocks, size_t len) {
    memcpy(to, &blocks, len);
}

#endif

/* 1 to VEC_BYTES bytes, padded with zeros. */
INLINE vec vec_load_start(const uint8_t *from, size_t len) {
    return LIKELY(len == VEC_BYTES) ? vec_load(from) : vec_load_part(from, len);
}

/* The first 1 to VEC_BYTES bytes, then zeros. */
INLINE vec vec_keep_start(vec blocks, size_t len) {
    static const long long ones_then_zeros[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
    return LIKELY(len == VEC_BYTES)
               ? blocks
               : (vec)(blocks & vec_load((const uint8_t *)(ones_then_zeros + 8) - len));
}

/* The first 1 to VEC_BYTES bytes. */
INLINE void vec_store_start(uint8_t *to, vec blocks, size_t len) {
    if (LIKELY(len == VEC_BYTES)) {
        vec_store(to, blocks);
    } else {
        vec_store_part(to, blocks, len);
    }
}

#endif
