/* Turns SHAKE's output into coefficients: uniform ones for the matrix, and small ones for noise. */
#ifndef AESNI_ML_KEM_SAMPLE_H
#define AESNI_ML_KEM_SAMPLE_H

#include "aesni/ml_kem/packing.h"

enum {
    CANDIDATES = 112,    /* in a block of SHAKE128 */
    SQUEEZED_ROOM = 192, /* that block's 168 bytes, and what whole vectors overrun */
    NOISE_BYTES = 128
};

/* An entry of the matrix. Blocks are sampled whole, so there is room for one past the end. */
union entry {
    vec v[POLY_VECTORS];
    uint16_t kept[COEFFICIENTS + 128];
};

/* From aesni/kernelgen/ml_kem.py: for each mask, the shuffle that gathers those halfwords. */
extern const __attribute__((visibility("hidden"))) __m128i ml_kem_compactions[256];

/* Appends those of the first `count` candidates that are below q, and returns the new end. Writes
 * up to a vector. */
INLINE uint16_t *keep_below_q(uint16_t *end, vec candidates, size_t count) {
#if VEC_AVX512
    const __mmask32 below = _mm512_mask_cmplt_epi16_mask(UINT32_MAX >> (VEC_HALFWORDS - count),
                                                         candidates, vec_repeat16(Q));
    vec_store(end, _mm512_maskz_compress_epi16(below, candidates));
    return end + __builtin_popcount(below);
#elif VEC_BYTES == 32
    (void)count;
    const vec below = _mm256_cmpgt_epi16(vec_repeat16(Q), candidates);
    const uint32_t masks = (uint32_t)_mm256_movemask_epi8(_mm256_packs_epi16(below, below));
    const size_t low = masks & 0xff, high = masks >> 24;
    const vec order = _mm256_loadu2_m128i(&ml_kem_compactions[high], &ml_kem_compactions[low]);
    const size_t low_count = (size_t)__builtin_popcountll(low);
    store_blocks((uint8_t *)end, vec_pick8(candidates, order), 2 * low_count);
    return end + low_count + __builtin_popcountll(high);
#else
    for (size_t k = 0; k < count / 8; k++) {
        const __m128i block = {candidates[2 * k], candidates[2 * k + 1]};
        const __m128i below = _mm_cmpgt_epi16(_mm_set1_epi16(Q), block);
        const unsigned mask = (uint8_t)_mm_movemask_epi8(_mm_packs_epi16(below, below));
        _mm_storeu_si128((void *)end, _mm_shuffle_epi8(block, ml_kem_compactions[mask]));
        end += __builtin_popcount(mask);
    }
    return end;
#endif
}

/* One block's worth of SampleNTT, for an entry that has `count` coefficients, fewer than 256.
 * Returns how many it then has. The block is public. */
INLINE size_t sample_uniform(union entry *entry, size_t count, const uint8_t block[SQUEEZED_ROOM]) {
    uint16_t *end = entry->kept + count;
    UNROLLED for (size_t done = 0; done < CANDIDATES; done += VEC_HALFWORDS) {
        const size_t left = CANDIDATES - done;
        end = keep_below_q(end, unpack(block, done / VEC_HALFWORDS, 12),
                           left < VEC_HALFWORDS ? left : VEC_HALFWORDS);
    }
    return (size_t)(end - entry->kept);
}

/* Vector i of SamplePolyCBD with eta = 2, from -2 to 2. A table in a register maps each four bits
 * to their coefficient plus two. The high bytes look up entry 0. */
INLINE vec sample_noise(const uint8_t bytes[NOISE_BYTES], size_t i) {
    static const uint8_t plus_two[16] = {2, 3, 3, 4, 1, 2, 2, 3, 1, 2, 2, 3, 0, 1, 1, 2};
    vec table;
    UNROLLED for (size_t k = 0; k < BLOCKS; k++) {
        memcpy((char *)&table + 16 * k, plus_two, 16);
    }
    return vec_sub16(vec_pick8(table, unpack(bytes, i, 4)), vec_repeat16(0x0202));
}

#endif
