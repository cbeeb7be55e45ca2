/* From 64-bit limbs to the lanes' signed ones. */
#ifndef AESNI_LANES_DIGITS_H
#define AESNI_LANES_DIGITS_H

#include "aesni/bignum/limbs.h"

/* Booth's recoding: a digit whose top bit is set counts as negative, and the next gains 1. The
 * digits up to the first with a clear top bit add up to the number. */
static inline int64_t bn_signed_digit(struct bn_number a, size_t index, size_t digit_bits) {
    const bn_limb bits = index == 0 ? bn_bits(a, 0, digit_bits) << 1
                                    : bn_bits(a, index * digit_bits - 1, digit_bits + 1);
    return (int64_t)((bits + 1) >> 1) - (int64_t)(bits >> digit_bits << digit_bits);
}

#endif
