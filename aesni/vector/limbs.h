/* A vector as 64-bit limbs of big numbers. Those for IFMA, AVX-512's multiply-add of 52-bit
 * integers, need a VEC_BYTES of 64. */
#ifndef AESNI_VECTOR_LIMBS_H
#define AESNI_VECTOR_LIMBS_H

#include "aesni/vector/vector.h"

/* Unsigned, so that sums may wrap. */
typedef unsigned long long limb_vec __attribute__((vector_size(VEC_BYTES), may_alias));

enum { VEC_LIMBS = VEC_BYTES / 8, IFMA_BITS = 52 };
#define IFMA_MASK ((UINT64_C(1) << IFMA_BITS) - 1)

/* Stops the compiler from keeping, and then spilling, every limb that it has loaded. */
#define FORGET_LOADS() __asm__ __volatile__("" : : : "memory")

INLINE limb_vec limbs_broadcast(uint64_t value) {
    return (limb_vec){0} + value;
}

/* A zero to start a sum from. Otherwise the compiler copies a register of zeros, which costs more.
 */
INLINE limb_vec limbs_new_zero(void) {
    limb_vec zero = {0};
#if VEC_AVX512
    __asm__ __volatile__("vpxord %x0, %x0, %x0" : "=v"(zero));
#endif
    return zero;
}

INLINE limb_vec limbs_shift_signed(limb_vec a, unsigned bits) {
    return (limb_vec)((vec)a >> bits);
}

/* All ones where a and b are equal; hidden from the compiler, which might skip loads by it. */
INLINE limb_vec limbs_equal(limb_vec a, limb_vec b) {
#ifdef VEC_PLAIN /* a comparison might branch */
    const limb_vec differs = a ^ b;
    return limbs_shift_signed(~differs & (differs - 1), 63);
#else
    limb_vec mask = (limb_vec)(a == b);
    PIN(mask);
    return mask;
#endif
}

#if VEC_BYTES == 64

/* The low 52 bits of a and b make a product of 104. These add its low or its high half to `sum`.
 * They stay in the order written, because the compiler runs out of registers if it reorders them.
 */
#if VEC_AVX512
INLINE limb_vec limbs_add_low(limb_vec sum, limb_vec a, limb_vec b) {
    __asm__ __volatile__("vpmadd52luq %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

INLINE limb_vec limbs_add_high(limb_vec sum, limb_vec a, limb_vec b) {
    __asm__ __volatile__("vpmadd52huq %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}
#else
INLINE limb_vec limbs_add_low(limb_vec sum, limb_vec a, limb_vec b) {
    for (int i = 0; i < VEC_LIMBS; i++) {
        sum[i] += a[i] * b[i] & IFMA_MASK;
    }
    return sum;
}

INLINE limb_vec limbs_add_high(limb_vec sum, limb_vec a, limb_vec b) {
    for (int i = 0; i < VEC_LIMBS; i++) {
        sum[i] +=
            (uint64_t)((unsigned __int128)(a[i] & IFMA_MASK) * (b[i] & IFMA_MASK) >> IFMA_BITS);
    }
    return sum;
}
#endif

/* Only the first `count` limbs are read or written. A load makes the others zero. */
INLINE limb_vec limbs_load_first(const void *from, size_t count) {
#if VEC_AVX512
    return (limb_vec)_mm512_maskz_loadu_epi64((__mmask8)((1 << count) - 1), from);
#else
    limb_vec first = {0};
    memcpy(&first, from, 8 * count);
    return first;
#endif
}

INLINE void limbs_store_first(void *to, limb_vec a, size_t count) {
#if VEC_AVX512
    _mm512_mask_storeu_epi64(to, (__mmask8)((1 << count) - 1), (vec)a);
#else
    memcpy(to, &a, 8 * count);
#endif
}

/* Below, `count` is a constant: 1 or 2. */

/* The first `count` limbs, over and over. */
INLINE limb_vec limbs_repeat(limb_vec a, size_t count) {
#if VEC_AVX512
    return (limb_vec)(count == 1 ? _mm512_broadcastq_epi64(_mm512_castsi512_si128((vec)a))
                                 : _mm512_shuffle_i64x2((vec)a, (vec)a, 0));
#else
    for (size_t i = count; i < VEC_LIMBS; i++) {
        a[i] = a[i - count];
    }
    return a;
#endif
}

INLINE limb_vec limbs_load_repeated(const void *from, size_t count) {
#if VEC_AVX512
    return (limb_vec)(count == 1 ? _mm512_broadcastq_epi64(_mm_loadl_epi64(from))
                                 : _mm512_broadcast_i64x2(_mm_loadu_si128(from)));
#else
    return limbs_repeat(limbs_load_first(from, count), count);
#endif
}

/* The first `count` limbs, and zeros. */
INLINE limb_vec limbs_first(limb_vec a, size_t count) {
#if VEC_AVX512
    return (limb_vec)_mm512_maskz_mov_epi64((__mmask8)((1 << count) - 1), (vec)a);
#else
    return a & (limb_vec){UINT64_MAX, count == 2 ? UINT64_MAX : 0};
#endif
}

/* Joins `low` and `high` into 16 limbs, and gives the 8 that begin at `start`, which is a constant.
 */
#if VEC_AVX512
#define LIMBS_FROM(start, low, high) ((limb_vec)_mm512_alignr_epi64((vec)(high), (vec)(low), start))
#else
#define LIMBS_FROM(start, low, high)                                                               \
    ((limb_vec)vec_load((uint64_t *)(limb_vec[]){low, high} + (start)))
#endif

/* `a` moved by `count` limbs, and filled from its neighbour. */
INLINE limb_vec limbs_move_down(limb_vec a, limb_vec above, size_t count) {
    return count == 1 ? LIMBS_FROM(1, a, above) : LIMBS_FROM(2, a, above);
}

INLINE limb_vec limbs_move_up(limb_vec a, limb_vec below, size_t count) {
    return count == 1 ? LIMBS_FROM(7, below, a) : LIMBS_FROM(6, below, a);
}

/* Bit i says whether a[i] > b[i], for limbs below 2^63. */
INLINE uint8_t limbs_above(limb_vec a, limb_vec b) {
#if VEC_AVX512
    return _mm512_cmpgt_epu64_mask((vec)a, (vec)b);
#else
    unsigned bits = 0;
    for (int i = 0; i < VEC_LIMBS; i++) {
        bits |= (b[i] - a[i]) >> 63 << i;
    }
    return (uint8_t)bits;
#endif
}

/* Adds bit i to a[i]. */
INLINE limb_vec limbs_add_bits(limb_vec a, uint8_t bits) {
#if VEC_AVX512
    return (limb_vec)_mm512_mask_add_epi64((vec)a, bits, (vec)a, _mm512_set1_epi64(1));
#else
    for (int i = 0; i < VEC_LIMBS; i++) {
        a[i] += bits >> i & 1;
    }
    return a;
#endif
}

#endif
#endif
