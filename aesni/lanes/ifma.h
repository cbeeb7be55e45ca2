/* The sizes and kernels of the IFMA kinds.
 *
 * Limbs are below the radix, and a modulus leaves 4 bits of R spare. A kernel's result is below
 * a * b / R + 2m, so numbers stay below 8m and no step compares or subtracts. */
#ifndef AESNI_LANES_IFMA_H
#define AESNI_LANES_IFMA_H

#include "aesni/lanes/kind.h"

#define IFMA_SIZE(limbs, limb_bits, multiply, square, window)                                      \
    {(limbs) * (limb_bits) - 4, limbs, limb_bits, 1, multiply, square, window}

extern const struct bn_lane_size bn_ifma_lane_sizes[], bn_ifma_x1_sizes[], bn_ifma_x2_sizes[];

/* From ifma_short.c, by their limbs. */
bn_lane_kernel bn_ifma_multiply_6, bn_ifma_multiply_10;
bn_lane_kernel bn_ifma_square_6, bn_ifma_square_10;
bn_lane_window_kernel bn_ifma_window_6, bn_ifma_window_10;

#endif
