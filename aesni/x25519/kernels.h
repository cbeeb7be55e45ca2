/* The kernels multiply points by scalars, and leave the last division to batch.c. */
#ifndef AESNI_X25519_KERNELS_H
#define AESNI_X25519_KERNELS_H

#include "aesni/x25519/x25519.h"

enum { FRACTION_LIMBS = 5, FRACTION_BITS = 51 };

/* A result, as two factors of field_scalar.h. */
struct fraction {
    uint64_t top[FRACTION_LIMBS], bottom[FRACTION_LIMBS];
};

struct x25519_kernels {
    size_t lanes;
    /* By x25519_point. Each takes 1 to `lanes` jobs, and needs the default MXCSR. */
    void (*multiply[2])(struct fraction *results, const struct aesni_job *jobs, size_t count);
};

extern const struct x25519_kernels x25519_scalar, x25519_fma, x25519_fma_lone, x25519_ifma;

#endif
