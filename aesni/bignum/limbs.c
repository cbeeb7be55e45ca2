#include "aesni/bignum/limbs.h"

#include <string.h>

void bn_from_bytes(bn_limb *result, size_t limbs, struct bn_bytes number) {
    memset(result, 0, limbs * sizeof *result);
    size_t left = number.len;
    for (; left >= sizeof(bn_limb); left -= sizeof(bn_limb)) {
        bn_limb big_endian;
        memcpy(&big_endian, number.data + left - sizeof big_endian, sizeof big_endian);
        *result++ = __builtin_bswap64(big_endian);
    }
    for (size_t i = 0; i < left; i++) {
        *result = *result << 8 | number.data[i];
    }
}

void bn_to_bytes(uint8_t *out, size_t len, const bn_limb *a) {
    size_t left = len;
    for (; left >= sizeof(bn_limb); left -= sizeof(bn_limb)) {
        const bn_limb big_endian = __builtin_bswap64(*a++);
        memcpy(out + left - sizeof big_endian, &big_endian, sizeof big_endian);
    }
    for (size_t i = 0; i < left; i++) {
        out[left - 1 - i] = (uint8_t)(*a >> (8 * i));
    }
}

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
