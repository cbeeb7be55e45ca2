/* Natural numbers as arrays of limbs, the least significant first.
 *
 * Throughout this folder, lengths are public and values are secret. No branch, address or division
 * depends on a value, unless a function says so. */
#ifndef BIGNUM_LIMBS_H
#define BIGNUM_LIMBS_H

#include <cipherbed/backend.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __SIZEOF_INT128__
typedef uint64_t limb;
typedef int64_t signed_limb;
__extension__ typedef unsigned __int128 double_limb;
__extension__ typedef __int128 signed_double_limb;
#else
typedef uint32_t limb;
typedef int32_t signed_limb;
typedef uint64_t double_limb;
typedef int64_t signed_double_limb;
#endif
#define LIMB_BITS (8 * sizeof(limb))
#define MAX_LIMBS (CB_MAX_NUMBER_BITS / LIMB_BITS)

/* All ones for 1, zero for 0. The barrier keeps the compiler from turning it into a branch. */
static inline limb limb_mask(limb bit) {
    limb mask = 0 - bit;
    __asm__("" : "+r"(mask));
    return mask;
}

static inline limb limb_mask_if_zero(limb a) {
    return limb_mask((~a & (a - 1)) >> (LIMB_BITS - 1));
}

/* 1 / odd mod 2^LIMB_BITS. */
limb limb_invert(limb odd);

static inline size_t limbs_for_bytes(size_t len) {
    return (len + sizeof(limb) - 1) / sizeof(limb);
}

/* Between big-endian bytes and limbs_for_bytes() limbs. */
void limbs_read(limb *a, cb_bytes bytes);
void limbs_write(const limb *a, uint8_t *bytes, size_t len);

/* Fills all `len` limbs, which must be enough to hold the bytes. */
void limbs_read_padded(limb *a, size_t len, cb_bytes bytes);

/* A digit in another radix: the `width` bits from bit `at`, where `width` is below LIMB_BITS. Bits
 * past the number's end are zero. */
static inline limb limbs_bits(const limb *a, size_t len, size_t at, size_t width) {
    const size_t index = at / LIMB_BITS, shift = at % LIMB_BITS;
    const limb low = index < len ? a[index] : 0;
    const limb high = index + 1 < len ? a[index + 1] : 0;
    return (low >> shift | high << 1 << (LIMB_BITS - 1 - shift)) & (((limb)1 << width) - 1);
}

/* result = a + (b & mask). Returns the carry. `result` may be a or b. */
static inline limb limbs_add_masked(limb *result, const limb *a, const limb *b, limb mask,
                                    size_t len) {
    limb carry = 0;
    for (size_t i = 0; i < len; i++) {
        const double_limb sum = (double_limb)a[i] + (b[i] & mask) + carry;
        result[i] = (limb)sum;
        carry = (limb)(sum >> LIMB_BITS);
    }
    return carry;
}

/* result = a - (b & mask). Returns the borrow. `result` may be a or b. */
static inline limb limbs_subtract_masked(limb *result, const limb *a, const limb *b, limb mask,
                                         size_t len) {
    limb borrow = 0;
    for (size_t i = 0; i < len; i++) {
        const double_limb difference = (double_limb)a[i] - (b[i] & mask) - borrow;
        result[i] = (limb)difference;
        borrow = (limb)(difference >> LIMB_BITS) & 1;
    }
    return borrow;
}

/* sum += a * factor. Returns the limb that overflows. */
static inline limb limbs_add_multiple(limb *sum, const limb *a, limb factor, size_t len) {
    limb carry = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < len; i++) {
        const double_limb column = (double_limb)a[i] * factor + sum[i] + carry;
        sum[i] = (limb)column;
        carry = (limb)(column >> LIMB_BITS);
    }
    return carry;
}

/* result = 1 / a modulo an odd number of `bytes` bytes, if there is an inverse. All three have
 * limbs_for_bytes() limbs, `a` is below the modulus, and `result` may be `a`. */
void limbs_invert(limb *result, const limb *a, const limb *modulus, size_t bytes);

#endif
