/* Numbers of four words, modulo P-256's prime p or its order n. All of this is constant-time. */
#ifndef AESNI_P256_NUMBER_H
#define AESNI_P256_NUMBER_H

#include "aesni/unroll.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct p256_number {
    uint64_t limb[4]; /* the lowest first */
} p256_number;

static const p256_number P256_P = {{UINT64_MAX, 0xffffffff, 0, 0xffffffff00000001}};
static const p256_number P256_N = {
    {0xf3b9cac2fc632551, 0xbce6faada7179e84, UINT64_MAX, 0xffffffff00000000}};

/* a * b / 2^256, from kernelgen/p256.py. One factor must be below the modulus, as the result is. */
typedef void p256_multiplier(p256_number *result, const p256_number *a, const p256_number *b);
p256_multiplier p256_multiply_p_adx, p256_multiply_p_baseline;
p256_multiplier p256_multiply_n_adx, p256_multiply_n_baseline;
void p256_square_p_adx(p256_number *result, const p256_number *a);
void p256_square_p_baseline(p256_number *result, const p256_number *a);

/* One instruction on each word of `a` and `b`, and then `carry` is all ones if the last carried. */
#define CARRY_CHAIN(first, rest, a, b, carry)                                                      \
    __asm__(first " %5, %0; " rest " %6, %1; " rest " %7, %2; " rest " %8, %3; sbb $0, %4"         \
            : "+&r"((a).limb[0]), "+&r"((a).limb[1]), "+&r"((a).limb[2]), "+&r"((a).limb[3]),      \
              "+&r"(carry)                                                                         \
            : "rme"((b).limb[0]), "rme"((b).limb[1]), "rme"((b).limb[2]), "rme"((b).limb[3])       \
            : "cc")

/* These return 0, or all ones for a carry or a borrow. */
INLINE uint64_t number_add(p256_number *a, p256_number b) {
    uint64_t carry = 0;
    CARRY_CHAIN("add", "adc", *a, b, carry);
    return carry;
}

INLINE uint64_t number_subtract(p256_number *a, p256_number b) {
    uint64_t borrow = 0;
    CARRY_CHAIN("sub", "sbb", *a, b, borrow);
    return borrow;
}

/* `a` if `condition` is not 0, and otherwise `b`. */
INLINE p256_number number_select(uint64_t condition, p256_number a, p256_number b) {
    __asm__("test %8, %8; cmovz %4, %0; cmovz %5, %1; cmovz %6, %2; cmovz %7, %3"
            : "+&r"(a.limb[0]), "+&r"(a.limb[1]), "+&r"(a.limb[2]), "+&r"(a.limb[3])
            : "rm"(b.limb[0]), "rm"(b.limb[1]), "rm"(b.limb[2]), "rm"(b.limb[3]), "r"(condition)
            : "cc");
    return a;
}

INLINE bool number_is_zero(p256_number a) {
    return (a.limb[0] | a.limb[1] | a.limb[2] | a.limb[3]) == 0;
}

INLINE bool number_below(p256_number a, p256_number b) {
    return number_subtract(&a, b) != 0;
}

/* Reduces a number below 2m, whose bit 256 is given as 0 or all ones. */
INLINE p256_number number_reduce(p256_number a, uint64_t top, p256_number m) {
    p256_number less = a;
    return number_select(number_subtract(&less, m) ^ top, a, less);
}

/* Below, a and b are less than m. */

INLINE p256_number number_add_mod(p256_number a, p256_number b, p256_number m) {
    const uint64_t carry = number_add(&a, b);
    return number_reduce(a, carry, m);
}

INLINE p256_number number_subtract_mod(p256_number a, p256_number b, p256_number m) {
    const uint64_t borrow = number_subtract(&a, b);
    UNROLLED for (int i = 0; i < 4; i++) {
        m.limb[i] &= borrow;
    }
    number_add(&a, m);
    return a;
}

#endif
