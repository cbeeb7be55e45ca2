/* What generate_fma.py's kernels expect. Only lanes.c calls them. */
#ifndef AESNI_LANES_KERNELS_H
#define AESNI_LANES_KERNELS_H

#include <stddef.h>

enum { BN_LANES = 4, BN_LANE_MAX_LIMBS = 187, BN_LANE_MAX_FOLDS = 7 };

/* The same limb of four numbers: whole numbers, of magnitude at most about half the radix. */
typedef double bn_lane_limb __attribute__((vector_size(8 * BN_LANES), aligned(8 * BN_LANES)));

struct bn_lane_work {
    bn_lane_limb rounder; /* 25 * 2^48 * radix: a sum with it is a multiple of the radix */
    bn_lane_limb scale;   /* 1 / radix */
    bn_lane_limb inverse; /* -1 / m mod radix */
    bn_lane_limb scratch[2 + BN_LANE_MAX_LIMBS];
};

/* Number k of `folds` is radix^-k mod m, except that number 0 is m. A square ignores `b`. */
typedef void bn_lane_kernel(bn_lane_limb *result, const bn_lane_limb *a, const bn_lane_limb *b,
                            const bn_lane_limb *folds, struct bn_lane_work *work);

struct bn_lane_size {
    size_t modulus_bits; /* at most */
    size_t limbs;
    size_t limb_bits; /* the radix is 2^limb_bits, and R is radix^limbs */
    size_t folds;     /* the greatest k */
    bn_lane_kernel *multiply;
    bn_lane_kernel *square;
};

/* In rising order. The last holds BN_MAX_BYTES. */
extern const struct bn_lane_size bn_lane_sizes[];

#endif
