/* Scalar multiplication on P-256, in constant time. multiply.h has the code, and each curve_*.c
 * compiles it on its own field arithmetic. */
#ifndef AESNI_P256_CURVE_H
#define AESNI_P256_CURVE_H

#include "aesni/p256/number.h"

#include <stddef.h>

/* The most jobs in one call. */
enum { P256_GROUP = 16 };

/* A point on the curve, with each coordinate times 2^256 modulo p. */
struct p256_affine {
    p256_number x, y;
};

/* The point (x / z, y / z). All three are below p, and z is not 0. */
struct p256_projective {
    p256_number x, y, z;
};

/* Scalars are from 1 to n - 1. With `points` NULL, each multiplies the generator. */
typedef void p256_multiply_points(struct p256_projective *results, const p256_number *scalars,
                                  const struct p256_affine *points, size_t count);

struct p256_curve {
    size_t lanes;
    p256_multiply_points *multiply;
};

extern const struct p256_curve p256_curve_baseline; /* SSSE3 */
extern const struct p256_curve p256_curve_adx;      /* AVX2, BMI2 and ADX */
extern const struct p256_curve p256_curve_fma;      /* AVX2 and FMA */
extern const struct p256_curve p256_curve_ifma;     /* AVX-512 with IFMA */

#endif
