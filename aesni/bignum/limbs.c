#include "aesni/bignum/limbs.h"

#include <string.h>

bn_limb bn_add_masked(bn_limb *result, const bn_limb *a, const bn_limb *b, bn_limb mask,
                      size_t limbs) {
    bn_limb carry = 0;
    for (size_t i = 0; i < limbs; i++) {
        const bn_double_limb sum = (bn_double_limb)a[i] + (b[i] & mask) + carry;
        result[i] = (bn_limb)sum;
        carry = (bn_limb)(sum >> BN_LIMB_BITS);
    }
    return carry;
}

bn_limb bn_subtract_masked(bn_limb *result, const bn_limb *a, const bn_limb *b, bn_limb mask,
                           size_t limbs) {
    bn_limb borrow = 0;
    for (size_t i = 0; i < limbs; i++) {
        const bn_double_limb difference = (bn_double_limb)a[i] - (b[i] & mask) - borrow;
        result[i] = (bn_limb)difference;
        borrow = (bn_limb)(difference >> BN_LIMB_BITS) & 1;
    }
    return borrow;
}

void bn_wipe(bn_limb *secret, size_t limbs) {
    memset(secret, 0, limbs * sizeof *secret);
    __asm__ __volatile__("" : : "r"(secret) : "memory");
}
