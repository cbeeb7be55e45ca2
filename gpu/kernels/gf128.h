/* Multiplication in GHASH's field, with no table and no branch. An element is a block's four
 * big-endian words, so the top bit of `x` is the coefficient of 1. */
#ifndef GPU_KERNELS_GF128_H
#define GPU_KERNELS_GF128_H

#ifndef __OPENCL_VERSION__
#include "portable.h"
#endif

/* Integer products of every fourth bit: at most eight ones meet in a column, so its carries die in
 * the three bits above it, and its lowest bit is the carry-less sum. */
FUNCTION u64 carryless_32(u32 a, u32 b) {
    u64 product = 0;
    UNROLL
    for (u32 column = 0; column < 4; column++) {
        u64 sum = 0;
        UNROLL
        for (u32 i = 0; i < 4; i++) {
            sum ^= wide_product(a & 0x11111111U << i, b & 0x11111111U << ((column - i) & 3));
        }
        product |= sum & (u64)0x1111111111111111 << column;
    }
    return product;
}

/* Karatsuba, here and below. The most significant word comes first. */
FUNCTION quad carryless_64(u32 a_high, u32 a_low, u32 b_high, u32 b_low) {
    const u64 high = carryless_32(a_high, b_high), low = carryless_32(a_low, b_low);
    const u64 middle = carryless_32(a_high ^ a_low, b_high ^ b_low) ^ high ^ low;
    return quad_of((u32)(high >> 32), (u32)high ^ (u32)(middle >> 32),
                   (u32)(low >> 32) ^ (u32)middle, (u32)low);
}

/* a * b * x, because the product of two bit-reversed polynomials lies one bit too low. A key's
 * powers are divided by x to make up for that. */
FUNCTION quad gf128_multiply(quad a, quad b) {
    const quad high = carryless_64(a.x, a.y, b.x, b.y), low = carryless_64(a.z, a.w, b.z, b.w);
    const quad crossed = carryless_64(a.x ^ a.z, a.y ^ a.w, b.x ^ b.z, b.y ^ b.w);
    const quad middle = quad_xor(crossed, quad_xor(high, low));
    u32 z[8] = {
        high.x, high.y, high.z ^ middle.x, high.w ^ middle.y, low.x ^ middle.z, low.y ^ middle.w,
        low.z,  low.w};

    /* x^128 = 1 + x + x^2 + x^7 */
    UNROLL
    for (u32 i = 7; i >= 4; i--) {
        z[i - 4] ^= z[i] ^ z[i] >> 1 ^ z[i] >> 2 ^ z[i] >> 7;
        z[i - 3] ^= z[i] << 31 ^ z[i] << 30 ^ z[i] << 25;
    }
    return quad_of(z[0], z[1], z[2], z[3]);
}

#endif
