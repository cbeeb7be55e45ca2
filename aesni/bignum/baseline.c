/* Row-by-row kernels for processors without MULX and ADX. */
#include "aesni/bignum/kernels.h"

#include <string.h>

void bn_multiply_baseline(bn_limb *product, const bn_limb *a, const bn_limb *b, size_t limbs) {
    memset(product, 0, limbs * sizeof *product);
    for (size_t i = 0; i < limbs; i++) {
        product[limbs + i] = bn_add_multiple(product + i, a, b[i], limbs);
    }
}

/* Sums a[i] * a[j] for i < j only, then doubles that and adds the squares of the limbs. */
void bn_square_baseline(bn_limb *product, const bn_limb *a, size_t limbs) {
    memset(product, 0, limbs * sizeof *product);
    for (size_t i = 0; i < limbs; i++) {
        product[limbs + i] = bn_add_multiple(product + 2 * i + 1, a + i + 1, a[i], limbs - i - 1);
    }
    bn_limb carry = 0;
    for (size_t i = 0; i < limbs; i++) {
        const bn_double_limb square = (bn_double_limb)a[i] * a[i];
        bn_double_limb column = (bn_double_limb)product[2 * i] * 2 + (bn_limb)square + carry;
        product[2 * i] = (bn_limb)column;
        column = (bn_double_limb)product[2 * i + 1] * 2 + (square >> BN_LIMB_BITS) +
                 (column >> BN_LIMB_BITS);
        product[2 * i + 1] = (bn_limb)column;
        carry = (bn_limb)(column >> BN_LIMB_BITS);
    }
}

void bn_reduce_baseline(bn_limb *result, bn_limb *product, const bn_limb *modulus, size_t limbs,
                        bn_limb inverse) {
    /* Each row clears one low limb, which then keeps the row's overflow until the end. */
    for (size_t i = 0; i < limbs; i++) {
        product[i] = bn_add_multiple(product + i, modulus, product[i] * inverse, limbs);
    }
    const bn_limb carry = bn_add_masked(result, product + limbs, product, limb_mask(1), limbs);
    bn_subtract_masked(result, result, modulus, limb_mask(carry), limbs);
}
