#include "aesni/p256/field_fma.h"
#include "aesni/p256/multiply.h"

/* The caller may round otherwise, or trap on inexact results. It gets its own flags back too. */
static void multiply_rounding_to_nearest(struct p256_projective *results,
                                         const p256_number *scalars,
                                         const struct p256_affine *points, size_t count) {
    const unsigned callers = _mm_getcsr();
    _mm_setcsr(_MM_MASK_MASK | _MM_ROUND_NEAREST);
    multiply(results, scalars, points, count);
    _mm_setcsr(callers);
}

const struct p256_curve p256_curve_fma = {LANES, multiply_rounding_to_nearest};
