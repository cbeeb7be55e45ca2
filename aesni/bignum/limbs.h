/* What the x86-64 kernels add to bignum/limbs.h. They keep their own addition and multiplication,
 * so that the library's portable arithmetic is an independent check on them.
 *
 * Throughout this folder, lengths are public and values are secret: no branch or address depends
 * on a value unless a function's name says "public". */
#ifndef AESNI_BIGNUM_LIMBS_H
#define AESNI_BIGNUM_LIMBS_H

#include "bignum/limbs.h"

typedef uint64_t bn_limb;
typedef unsigned __int128 bn_double_limb;

enum { BN_LIMB_BITS = 64, BN_MAX_LIMBS = MAX_LIMBS };

struct bn_number {
    const bn_limb *limbs;
    size_t count;
};

static inline bn_limb bn_bits(struct bn_number a, size_t at, size_t width) {
    return limbs_bits(a.limbs, a.count, at, width);
}

/* result = a + (b & mask) and a - (b & mask). They return the carry; `result` may be a or b. */
bn_limb bn_add_masked(bn_limb *result, const bn_limb *a, const bn_limb *b, bn_limb mask,
                      size_t limbs);
bn_limb bn_subtract_masked(bn_limb *result, const bn_limb *a, const bn_limb *b, bn_limb mask,
                           size_t limbs);

/* sum += a * factor. Returns the limb that overflows. */
static inline bn_limb bn_add_multiple(bn_limb *sum, const bn_limb *a, bn_limb factor,
                                      size_t limbs) {
    bn_limb carry = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < limbs; i++) {
        /* Written out, because GCC's code for the 128-bit sum is much slower. */
        bn_limb low = a[i];
        bn_limb high;
        __asm__("mulq %[factor]\n\t"
                "addq %[sum], %[low]\n\t"
                "adcq $0, %[high]\n\t"
                "addq %[carry], %[low]\n\t"
                "adcq $0, %[high]"
                : [low] "+&a"(low), [high] "=&d"(high)
                : [factor] "r"(factor), [sum] "rm"(sum[i]), [carry] "r"(carry)
                : "cc");
        sum[i] = low;
        carry = high;
    }
    return carry;
}

/* Zeroes a secret in a way that the compiler may not remove. */
void bn_wipe(bn_limb *secret, size_t limbs);

#endif
