/* Natural numbers as arrays of 64-bit limbs, least significant first.
 *
 * Throughout this folder, lengths are public and values are secret: no branch or address depends
 * on a value unless a function's name says "public". */
#ifndef AESNI_BIGNUM_LIMBS_H
#define AESNI_BIGNUM_LIMBS_H

#include <stddef.h>
#include <stdint.h>

typedef uint64_t bn_limb;
typedef unsigned __int128 bn_double_limb;

enum { BN_LIMB_BITS = 64, BN_MAX_LIMBS = 128, BN_MAX_BYTES = 8 * BN_MAX_LIMBS };

/* A big-endian number of at most BN_MAX_BYTES. */
struct bn_bytes {
    const uint8_t *data;
    size_t len;
};

struct bn_number {
    const bn_limb *limbs;
    size_t count;
};

/* Bits `at` to `at + width - 1`, for a width below 64. Those past the number's end are zero. */
static inline bn_limb bn_bits(struct bn_number a, size_t at, size_t width) {
    const size_t limb = at / BN_LIMB_BITS;
    const size_t shift = at % BN_LIMB_BITS;
    const bn_limb low = limb < a.count ? a.limbs[limb] : 0;
    const bn_limb high = limb + 1 < a.count ? a.limbs[limb + 1] : 0;
    return (low >> shift | high << 1 << (BN_LIMB_BITS - 1 - shift)) & (((bn_limb)1 << width) - 1);
}

static inline size_t bn_limbs_for_bytes(size_t len) {
    return (len + sizeof(bn_limb) - 1) / sizeof(bn_limb);
}

/* All ones if `bit` is 1, zero if it is 0; hidden from the compiler, which might branch on it. */
static inline bn_limb bn_mask(bn_limb bit) {
    bn_limb mask = 0 - bit;
    __asm__("" : "+r"(mask));
    return mask;
}

/* Fills all `limbs`, which must be enough to hold the number. */
void bn_from_bytes(bn_limb *result, size_t limbs, struct bn_bytes number);

/* Writes the low `len` bytes of `a`, big-endian. */
void bn_to_bytes(uint8_t *out, size_t len, const bn_limb *a);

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
