/* Product scanning, and Karatsuba's method on top of it, after Kounavis et al., "Encrypting the
 * Internet". They need only baseline x86-64. */
#include "aesni/bignum/kernels.h"

/* The running sum of a column and what it will carry into the next two. */
struct column {
    bn_limb low, middle, high;
};

/* Adds a[0] * b[0] + a[1] * b[-1] + ..., and returns the limb that this completes. */
static inline bn_limb finish_column(struct column *sum, const bn_limb *a, const bn_limb *b,
                                    size_t products) {
#pragma GCC unroll 4
    for (size_t i = 0; i < products; i++) {
        bn_limb low = a[i];
        bn_limb high;
        __asm__(
            "mulq %[factor]\n\t"
            "addq %%rax, %[low]\n\t"
            "adcq %%rdx, %[middle]\n\t"
            "adcq $0, %[high]"
            : "+a"(low),
              "=d"(high), [low] "+r"(sum->low), [middle] "+r"(sum->middle), [high] "+r"(sum->high)
            : [factor] "rm"(*(b - i))
            : "cc");
    }
    const bn_limb lowest = sum->low;
    *sum = (struct column){sum->middle, sum->high, 0};
    return lowest;
}

static inline struct column low_columns(bn_limb *product, const bn_limb *a, const bn_limb *b,
                                        size_t limbs) {
    struct column sum = {0};
    for (size_t i = 0; i < limbs; i++) {
        product[i] = finish_column(&sum, a, b + i, i + 1);
    }
    return sum;
}

void bn_multiply_low(bn_limb *product, const bn_limb *a, const bn_limb *b, size_t limbs) {
    low_columns(product, a, b, limbs);
}

void bn_multiply_columns(bn_limb *product, const bn_limb *a, const bn_limb *b, size_t limbs) {
    struct column sum = low_columns(product, a, b, limbs);
    for (size_t i = 1; i <= limbs; i++) {
        product[limbs + i - 1] = finish_column(&sum, a + i, b + limbs - 1, limbs - i);
    }
}

void bn_square_columns(bn_limb *product, const bn_limb *a, size_t limbs) {
    bn_multiply_columns(product, a, a, limbs);
}

/* The middle term is (a0 + a1) * (b0 + b1) - a0 * b0 - a1 * b1. The sums' carries are applied by
 * masks, not branches. */
void bn_multiply_karatsuba(bn_limb *product, const bn_limb *a, const bn_limb *b, size_t limbs) {
    const size_t half = limbs / 2;
    const bn_limb all = limb_mask(1);
    bn_limb sums[BN_MAX_LIMBS];
    bn_limb middle[BN_MAX_LIMBS];
    bn_limb *a_sum = sums;
    bn_limb *b_sum = sums + half;

    bn_multiply_columns(product, a, b, half);
    bn_multiply_columns(product + limbs, a + half, b + half, half);
    const bn_limb a_carry = bn_add_masked(a_sum, a, a + half, all, half);
    const bn_limb b_carry = bn_add_masked(b_sum, b, b + half, all, half);
    bn_multiply_columns(middle, a_sum, b_sum, half);

    bn_limb carry = a_carry & b_carry;
    carry += bn_add_masked(middle + half, middle + half, a_sum, limb_mask(b_carry), half);
    carry += bn_add_masked(middle + half, middle + half, b_sum, limb_mask(a_carry), half);
    carry -= bn_subtract_masked(middle, middle, product, all, limbs);
    carry -= bn_subtract_masked(middle, middle, product + limbs, all, limbs);
    carry += bn_add_masked(product + half, product + half, middle, all, limbs);
    for (size_t i = limbs + half; i < 2 * limbs; i++) {
        const bn_double_limb sum = (bn_double_limb)product[i] + carry;
        product[i] = (bn_limb)sum;
        carry = (bn_limb)(sum >> BN_LIMB_BITS);
    }
    bn_wipe(sums, limbs);
    bn_wipe(middle, limbs);
}

void bn_square_karatsuba(bn_limb *product, const bn_limb *a, size_t limbs) {
    bn_multiply_karatsuba(product, a, a, limbs);
}
