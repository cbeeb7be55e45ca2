/* Portable arithmetic on arrays of 64-bit limbs, least significant first.
 *
 * Throughout this folder, lengths and public exponents are public and all else is secret: no
 * branch, address or division depends on it. */
#ifndef BACKENDS_FIAT_NUMBERS_H
#define BACKENDS_FIAT_NUMBERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint64_t fiat_limb;
typedef unsigned __int128 fiat_double_limb;

/* A product of two primes may have one limb more than its value needs. */
enum { FIAT_LIMB_BITS = 64, FIAT_MAX_BYTES = 1024, FIAT_MAX_LIMBS = FIAT_MAX_BYTES / 8 + 1 };

/* Big-endian, and at most FIAT_MAX_BYTES. */
struct fiat_bytes {
    const uint8_t *data;
    size_t len;
};

/* An odd number above 1. R is 2^(64 * limbs). */
struct fiat_modulus {
    size_t bytes, limbs;
    fiat_limb negated_inverse; /* mod 2^64 */
    fiat_limb value[FIAT_MAX_LIMBS];
    fiat_limb one[FIAT_MAX_LIMBS]; /* R, reduced */
    fiat_limb r_squared[FIAT_MAX_LIMBS];
    void *ring_form; /* what a ring's `prepare` added */
};

static inline size_t fiat_limbs_for_bytes(size_t len) {
    return (len + sizeof(fiat_limb) - 1) / sizeof(fiat_limb);
}

/* All ones if `bit` is 1, zero if it is 0; hidden from the compiler, which might branch on it. */
static inline fiat_limb fiat_mask(fiat_limb bit) {
    fiat_limb mask = 0 - bit;
    __asm__("" : "+r"(mask));
    return mask;
}

static inline fiat_limb fiat_mask_if_zero(fiat_limb a) {
    return fiat_mask((~a & (a - 1)) >> (FIAT_LIMB_BITS - 1));
}

/* Zeroes a secret in a way that the compiler may not remove. */
void fiat_wipe(void *secret, size_t bytes);

void fiat_from_bytes(fiat_limb *result, size_t limbs, struct fiat_bytes number);
void fiat_to_bytes(uint8_t *out, size_t len, const fiat_limb *a);

/* sum += a * factor. Returns the limb that overflows. */
fiat_limb fiat_add_multiple(fiat_limb *sum, const fiat_limb *a, fiat_limb factor, size_t limbs);

/* 1 / odd mod 2^64. */
fiat_limb fiat_invert_limb(fiat_limb odd);

/* `value` has no leading zero byte. */
void fiat_modulus_init(struct fiat_modulus *m, struct fiat_bytes value);

/* Below, numbers have m->limbs limbs and are below m, and results may replace operands. */

/* a * b / R. Here `a` need only be below R. */
void fiat_multiply(fiat_limb *result, const fiat_limb *a, const fiat_limb *b,
                   const struct fiat_modulus *m);

/* (a - b) * c / R, where `c` is not the result. Here `a` and `b` need only be below R. */
void fiat_multiply_difference(fiat_limb *result, const fiat_limb *a, const fiat_limb *b,
                              const fiat_limb *c, const struct fiat_modulus *m);

/* a * R, from a number of any length that `result` does not overlap. */
void fiat_to_montgomery(fiat_limb *result, const fiat_limb *a, size_t a_limbs,
                        const struct fiat_modulus *m);
void fiat_from_montgomery(fiat_limb *result, const fiat_limb *a, const struct fiat_modulus *m);

/* 1 / a, if there is one. Neither is in Montgomery's form. */
void fiat_invert(fiat_limb *result, const fiat_limb *a, const struct fiat_modulus *m);

#endif
