/* The inner loops of modular arithmetic, in one version for each instruction set.
 * Below, R is 2^(64 * limbs). */
#ifndef AESNI_BIGNUM_KERNELS_H
#define AESNI_BIGNUM_KERNELS_H

#include "aesni/bignum/limbs.h"
#include "aesni/cpu.h"

/* `product` has 2 * limbs and overlaps no operand. */
typedef void bn_multiply_fn(bn_limb *product, const bn_limb *a, const bn_limb *b, size_t limbs);
typedef void bn_square_fn(bn_limb *product, const bn_limb *a, size_t limbs);

/* Montgomery reduction: result = product / R mod modulus, where inverse = -1 / modulus mod 2^64.
 * The result is below R and at most product / R + modulus. `product` is destroyed. */
typedef void bn_reduce_fn(bn_limb *result, bn_limb *product, const bn_limb *modulus, size_t limbs,
                          bn_limb inverse);

/* Copies entry `index` of a table of numbers, reading all `entries` alike. */
typedef void bn_select_fn(bn_limb *result, const bn_limb *table, size_t limbs, size_t entries,
                          bn_limb index);

/* Kernels, and the length of the numbers that they are to be given. */
struct bn_kernels {
    size_t limbs;
    bn_multiply_fn *multiply;
    bn_square_fn *square;
    bn_reduce_fn *reduce; /* NULL for BN_ONE_STEP */
    bn_select_fn *select;
};

enum bn_multiplication { BN_BY_ROWS, BN_BY_COLUMNS, BN_KARATSUBA };
enum bn_reduction { BN_WORD_BY_WORD, BN_ONE_STEP };

/* The first of each enumeration is the fastest. */
struct bn_method {
    struct x86_features allowed;
    enum bn_multiplication multiplication;
    enum bn_reduction reduction;
};

static inline bool bn_has_mulx(const struct x86_features *allowed) {
    return allowed->bmi2 && allowed->adx;
}

/* Kernels for numbers of 1 to BN_MAX_LIMBS limbs. Their `limbs` may be rounded up, but never past
 * BN_MAX_LIMBS. */
struct bn_kernels bn_choose_kernels(const struct bn_method *method, size_t limbs);

/* Any x86-64, any length. */
bn_multiply_fn bn_multiply_baseline;
bn_square_fn bn_square_baseline;
bn_reduce_fn bn_reduce_baseline;

/* Product scanning, also for any x86-64. bn_multiply_low gives only the low `limbs` of the
 * product, and Karatsuba's length is even. */
bn_multiply_fn bn_multiply_columns, bn_multiply_low, bn_multiply_karatsuba;
bn_square_fn bn_square_columns, bn_square_karatsuba;

/* BMI2 and ADX, from kernelgen/mulx.py. The length is a multiple of the number in the name. */
bn_multiply_fn bn_multiply_mulx4, bn_multiply_mulx6, bn_multiply_mulx8;
bn_square_fn bn_square_mulx4, bn_square_mulx6, bn_square_mulx8;
bn_reduce_fn bn_reduce_mulx4, bn_reduce_mulx6, bn_reduce_mulx8;

/* The same, for exactly 8 limbs. */
bn_square_fn bn_square_one_block_mulx8;
bn_reduce_fn bn_reduce_one_block_mulx8;

/* The length is a multiple of 2 for SSE2, and of 8 for AVX2. */
bn_select_fn bn_select_sse2, bn_select_avx2;

#endif
