/* FIPS 203's ByteEncode and ByteDecode, a vector at a time, for 1, 4, 10 and 12 bits. */
#ifndef AESNI_ML_KEM_PACKING_H
#define AESNI_ML_KEM_PACKING_H

#include "aesni/ml_kem/field.h"

enum {
    BLOCKS = VEC_BYTES / 16,
    PACKING_OVERRUN = 16 /* bytes after the coefficients that may be read, or overwritten */
};

/* From aesni/kernelgen/ml_kem.py. */
extern const __attribute__((visibility("hidden"))) struct packing {
    uint8_t spread[64];         /* gives each halfword the bytes that hold its bits */
    uint16_t raise_to_top[32];  /* a power of two */
    uint8_t close_the_gaps[64]; /* in each block */
} ml_kem_packing1, ml_kem_packing4, ml_kem_packing10, ml_kem_packing12;

INLINE const struct packing *packing_for(int bits) {
    return bits == 1    ? &ml_kem_packing1
           : bits == 4  ? &ml_kem_packing4
           : bits == 10 ? &ml_kem_packing10
                        : &ml_kem_packing12;
}

/* Starts each block with the next `stride` bytes. Only AVX-512 has no overrun. */
INLINE vec load_blocks(const uint8_t *from, size_t stride) {
#if VEC_AVX512
    const vec_halfwords within = {0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7,
                                  0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7};
    const vec_halfwords block = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1,
                                 2, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3};
    return _mm512_permutexvar_epi16((vec)(within + block * (uint16_t)(stride / 2)),
                                    _mm512_maskz_loadu_epi32((1U << stride) - 1, from));
#elif VEC_BYTES == 32
    return _mm256_loadu2_m128i((const void *)(from + stride), (const void *)from);
#elif VEC_BYTES == 16
    (void)stride;
    return vec_load(from);
#else
    vec blocks = vec_zero();
    for (size_t k = 0; k < BLOCKS; k++) {
        memcpy((char *)&blocks + 16 * k, from + stride * k, stride);
    }
    return blocks;
#endif
}

/* Stores the first `stride` bytes of each block, one after another. */
INLINE void store_blocks(uint8_t *to, vec blocks, size_t stride) {
#if VEC_AVX512
    const uint64_t used = 0x0001000100010001 * ((UINT64_C(1) << stride) - 1);
    _mm512_mask_storeu_epi32(to, (1U << stride) - 1, _mm512_maskz_compress_epi8(used, blocks));
#elif VEC_BYTES == 32
    _mm_storeu_si128((void *)to, _mm256_castsi256_si128(blocks));
    _mm_storeu_si128((void *)(to + stride), _mm256_extracti128_si256(blocks, 1));
#else
    for (size_t k = 0; k < BLOCKS; k++) {
        memcpy(to + stride * k, (char *)&blocks + 16 * k, 16);
    }
#endif
}

/* Puts the same bytes, at most a quarter of a vector, in every block. */
INLINE vec load_repeated(const uint8_t *from, size_t len) {
    long long half[2] = {0, 0};
    memcpy(half, from, len);
#if VEC_BYTES == 64
    return (vec){half[0], half[1], half[0], half[1], half[0], half[1], half[0], half[1]};
#else
    return vec_zero() + half[0];
#endif
}

/* Vector i of a polynomial. With 1 or 4 bits there is no overrun. 12 bits are not reduced. */
INLINE vec unpack(const uint8_t *bytes, size_t i, int bits) {
    const struct packing *packing = packing_for(bits);
    bytes += i * BLOCKS * bits;
    const vec loaded = bits > 4 ? load_blocks(bytes, bits) : load_repeated(bytes, BLOCKS * bits);
    const vec spread = vec_pick8(loaded, vec_load(packing->spread));
    return vec_right16(vec_mul16(spread, vec_load(packing->raise_to_top)), 16 - bits);
}

/* Writes vector i of a polynomial, whose coefficients fit in `bits`. Write them in order, since
 * each overruns into the next. */
INLINE void pack(uint8_t *bytes, size_t i, vec coefficients, int bits) {
    typedef uint64_t doublewords __attribute__((vector_size(VEC_BYTES)));
    vec joined = vec_dot16(coefficients, vec_repeat32(1 | 1U << (16 + bits)));
    if (bits == 10) {
        joined = (joined & 0xfffff) | ((vec)((doublewords)joined >> 32) << 20);
    }
    joined = vec_pick8(joined, vec_load(packing_for(bits)->close_the_gaps));
    store_blocks(bytes + i * BLOCKS * bits, joined, bits);
}

/* A bit for each halfword: whether it is negative. */
INLINE uint32_t signs_of(vec a) {
    uint32_t signs = 0;
    UNROLLED for (size_t k = 0; k < BLOCKS; k++) {
        const __m128i block = {a[2 * k], a[2 * k + 1]};
        signs |= (uint32_t)_mm_movemask_epi8(_mm_packs_epi16(block, _mm_setzero_si128())) << 8 * k;
    }
    return signs;
}

/* As `pack` for one bit each, with no overrun. */
INLINE void pack_bits(uint8_t *bytes, size_t i, vec coefficients) {
    const uint32_t bits = signs_of(vec_left16(coefficients, 15));
    memcpy(bytes + BLOCKS * i, &bits, BLOCKS);
}

#endif
