/* The vector layer. A source defines VEC_BYTES as 16, 32 or 64 and then includes this file, so a
 * kernel is written once for every width. The headers beside this one see a vector as 128-bit
 * blocks, as 32-bit words and as limbs.
 *
 * With VEC_PLAIN defined, a vector of 64 bytes is plain C and needs no AVX-512. The tests use that
 * on other CPUs, and under Valgrind. */
#ifndef AESNI_VECTOR_VECTOR_H
#define AESNI_VECTOR_VECTOR_H

#include "aesni/unroll.h"

#include <immintrin.h>
#include <stdint.h>
#include <string.h>

/* The operators of C work on it: ^, & and |, and arithmetic on 64-bit elements. */
typedef long long vec __attribute__((vector_size(VEC_BYTES), may_alias));

/* VEC_INTRINSIC(add_epi32) is that intrinsic at this width. */
#if VEC_BYTES == 64
#define VEC_INTRINSIC(name) _mm512_##name
#elif VEC_BYTES == 32
#define VEC_INTRINSIC(name) _mm256_##name
#else
#define VEC_INTRINSIC(name) _mm_##name
#endif

#if VEC_BYTES == 64 && !defined(VEC_PLAIN)
#define VEC_AVX512 1
#else
#define VEC_AVX512 0
#endif

INLINE vec vec_zero(void) {
    return (vec){0};
}

/* Loads and stores need no alignment. */
typedef vec unaligned_vec __attribute__((aligned(1)));

INLINE vec vec_load(const void *from) {
    return *(const unaligned_vec *)from;
}

INLINE void vec_store(void *to, vec value) {
    *(unaligned_vec *)to = value;
}

INLINE vec vec_xor3(vec a, vec b, vec c) {
#if VEC_AVX512
    if (__builtin_constant_p(a[0])) { /* a sum that starts at zero then costs no register */
        return a ^ b ^ c;
    }
    return _mm512_ternarylogic_epi64(a, b, c, 0x96);
#else
    return a ^ b ^ c;
#endif
}

#endif
