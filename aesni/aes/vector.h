/* A vector of VEC_BLOCKS blocks, which the tier defines as 1 or 2. Arithmetic acts on each block
 * alone. XOR is the ^ operator. */
#ifndef AESNI_AES_VECTOR_H
#define AESNI_AES_VECTOR_H

#include "aesni/aes/aes.h"
#include "aesni/block.h"

#if VEC_BLOCKS == 2

typedef __m256i vec;
#define vec_aesenc _mm256_aesenc_epi128
#define vec_aesenclast _mm256_aesenclast_epi128
#define vec_aesdec _mm256_aesdec_epi128
#define vec_aesdeclast _mm256_aesdeclast_epi128
#define vec_clmul _mm256_clmulepi64_epi128
#define vec_add32 _mm256_add_epi32
#define vec_left64 _mm256_slli_epi64
#define vec_right64 _mm256_srli_epi64
#define vec_shuffle8 _mm256_shuffle_epi8
#define vec_shuffle32 _mm256_shuffle_epi32
#define vec_low_halves _mm256_unpacklo_epi64
#define vec_broadcast _mm256_broadcastsi128_si256
#define vec_from_block _mm256_zextsi128_si256
#define vec_first _mm256_castsi256_si128

/* `low` and `high` are the halves of every block. Unlike a broadcast, it folds to a constant. */
INLINE vec vec_constant(uint64_t high, uint64_t low) {
    return (vec){(long long)low, (long long)high, (long long)low, (long long)high};
}

/* The high halves of the blocks, with low halves of zero. */
INLINE vec vec_constants(uint64_t first, uint64_t last) {
    return (vec){0, (long long)first, 0, (long long)last};
}

/* With one block to a vector, `last` is dropped. */
INLINE vec vec_join(__m128i first, __m128i last) {
    return _mm256_inserti128_si256(_mm256_castsi128_si256(first), last, 1);
}

INLINE __m128i vec_last(vec blocks) {
    return _mm256_extracti128_si256(blocks, 1);
}

INLINE __m128i vec_xor_blocks(vec blocks) {
    return vec_first(blocks) ^ vec_last(blocks);
}

INLINE vec vec_load(const void *from) {
    return _mm256_loadu_si256((const vec *)from);
}

INLINE void vec_store(void *to, vec blocks) {
    _mm256_storeu_si256((vec *)to, blocks);
}

#else

typedef __m128i vec;
#define vec_aesenc _mm_aesenc_si128
#define vec_aesenclast _mm_aesenclast_si128
#define vec_aesdec _mm_aesdec_si128
#define vec_aesdeclast _mm_aesdeclast_si128
#define vec_clmul _mm_clmulepi64_si128
#define vec_add32 _mm_add_epi32
#define vec_left64 _mm_slli_epi64
#define vec_right64 _mm_srli_epi64
#define vec_shuffle8 _mm_shuffle_epi8
#define vec_shuffle32 _mm_shuffle_epi32
#define vec_low_halves _mm_unpacklo_epi64
#define vec_broadcast(block) (block)
#define vec_from_block(block) (block)
#define vec_first(blocks) (blocks)
#define vec_last(blocks) (blocks)
#define vec_xor_blocks(blocks) (blocks)
#define vec_load block_load
#define vec_store block_store

INLINE vec vec_constant(uint64_t high, uint64_t low) {
    return (vec){(long long)low, (long long)high};
}

INLINE vec vec_constants(uint64_t first, uint64_t last) {
    (void)last;
    return (vec){0, (long long)first};
}

INLINE vec vec_join(__m128i first, __m128i last) {
    (void)last;
    return first;
}

#endif

/* A group is what a main loop takes at once: two AES units with a latency of four cycles need eight
 * independent vectors, which leaves eight registers for everything else. */
enum {
    VEC_BYTES = VEC_BLOCKS * AES_BLOCK,
    GROUP_VECS = 8,
    GROUP_BLOCKS = GROUP_VECS * VEC_BLOCKS,
    GROUP_BYTES = GROUP_VECS * VEC_BYTES
};

INLINE size_t vectors_in(size_t len) {
    return (len + VEC_BYTES - 1) / VEC_BYTES;
}

INLINE vec vec_reverse(vec blocks) {
    return vec_shuffle8(blocks, vec_constant(0x0001020304050607, 0x08090a0b0c0d0e0f));
}

INLINE vec vec_swap_halves(vec blocks) {
    return vec_shuffle32(blocks, 0x4e);
}

/* 1 to VEC_BYTES bytes, padded with zeros. */
INLINE vec vec_load_start(const uint8_t *from, size_t len) {
    if (VEC_BLOCKS == 2 && len > AES_BLOCK) {
        return vec_join(block_load(from), block_load_start(from + AES_BLOCK, len - AES_BLOCK));
    }
    return vec_from_block(block_load_start(from, len));
}

/* The first 1 to VEC_BYTES bytes. */
INLINE void vec_store_start(uint8_t *to, vec blocks, size_t len) {
    if (VEC_BLOCKS == 2 && len > AES_BLOCK) {
        block_store(to, vec_first(blocks));
        block_store_start(to + AES_BLOCK, vec_last(blocks), len - AES_BLOCK);
    } else {
        block_store_start(to, vec_first(blocks), len);
    }
}

INLINE void xor_partial_vector(uint8_t *out, const uint8_t *in, vec keystream, size_t len) {
    vec_store_start(out, vec_load_start(in, len) ^ keystream, len);
}

#endif
