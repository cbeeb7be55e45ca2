/* Arithmetic modulo q = 3329. A coefficient is any signed halfword of its class, and each function
 * states how large its result can be. R is 2^16. */
#ifndef AESNI_ML_KEM_FIELD_H
#define AESNI_ML_KEM_FIELD_H

#include "aesni/vector/halfwords.h"
#include "aesni/vector/words.h"

enum { Q = 3329, Q_INVERSE = -3327 /* modulo R */ };
enum { COEFFICIENTS = 256, POLY_VECTORS = COEFFICIENTS / VEC_HALFWORDS };

struct poly {
    vec v[POLY_VECTORS];
};

/* A constant c, ready for Montgomery's product. */
struct factor {
    vec scaled; /* c R, at most q / 2 in magnitude */
    vec over_q; /* `scaled` / q, modulo R */
};

/* Hides a constant, or the compiler would multiply by it with several shifts and additions. */
INLINE vec opaque16(int value) {
    vec constant = vec_repeat16(value);
#ifndef VEC_PLAIN
    __asm__("" : "+v"(constant));
#endif
    return constant;
}

INLINE struct factor constant_factor(int c) {
    const int scaled = (c * 65536 + Q / 2) % Q - Q / 2;
    return (struct factor){vec_repeat16(scaled), opaque16(scaled * Q_INVERSE)};
}

/* a c, at most |a| / 39 + 1665 in magnitude, and so never over 2497. */
INLINE vec multiply(vec a, const struct factor *c) {
    return vec_sub16(vec_mul16_high(a, c->scaled),
                     vec_mul16_high(vec_mul16(a, c->over_q), opaque16(Q)));
}

/* w / R for each word w of two vectors, as the even and the odd halfwords of one. At most
 * |w| / R + 1666 in magnitude. */
INLINE vec reduce_words(vec even, vec odd) {
    const vec low = vec_blend16(even, (vec)((vec_words)odd << 16));
    const vec high = vec_blend16(vec_right32(even, 16), odd);
    return vec_sub16(high, vec_mul16_high(vec_mul16(low, opaque16(Q_INVERSE)), opaque16(Q)));
}

/* Barrett's reduction, with 10 for 2^15 / q. At most 2187 in magnitude. */
INLINE vec reduce(vec a) {
    return vec_sub16(a, vec_mul16(vec_mul16_rounded(a, vec_repeat16(10)), opaque16(Q)));
}

/* From 0 to q - 1. */
INLINE vec reduce_fully(vec a) {
    a = reduce(a);
    return vec_min16_unsigned(a, vec_add16(a, opaque16(Q)));
}

/* Compress_d of any halfword, for d up to 10. The estimate of the quotient is right or one too
 * small, and the remainder that it leaves says which. */
INLINE vec compress(vec a, int bits) {
    const vec estimate = vec_mul16_high(a, vec_repeat16(((1 << (16 + bits)) + Q / 2) / Q));
    const vec remainder = vec_sub16(vec_left16(a, bits), vec_mul16(estimate, opaque16(Q)));
    const vec too_small = vec_right16(vec_sub16(vec_repeat16(Q / 2), remainder), 15);
    return vec_add16(estimate, too_small) & vec_repeat16((1 << bits) - 1);
}

/* Decompress_d, from 0 to q - 1. */
INLINE vec decompress(vec a, int bits) {
    return vec_mul16_rounded(vec_left16(a, 15 - bits), opaque16(Q));
}

#endif
