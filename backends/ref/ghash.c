/* Section numbers are those of NIST SP 800-38D. */
#include "ghash.h"

#include "bytes.h"

/* A polynomial over GF(2). The leftmost bit is the coefficient of u^0 and the rightmost that of
 * u^127, so a shift to the right multiplies by u. */
typedef struct element {
    uint64_t left, right;
} element;

/* u^128 = 1 + u + u^2 + u^7: the standard's R. */
#define REDUCTION (UINT64_C(0xe1) << 56)

/* 6.3: x = x * y. Multiplying by a bit stands for the standard's "if", which the processor would
 * mispredict half the time. */
static void multiply(uint8_t x[GHASH_BLOCK], const uint8_t y[GHASH_BLOCK]) {
    element z = {0, 0};
    element v = {load_big_endian(y, 8), load_big_endian(y + 8, 8)};
    for (size_t i = 0; i < 128; i++) {
        const uint64_t x_bit = x[i / 8] >> (7 - i % 8) & 1;
        z.left ^= x_bit * v.left;
        z.right ^= x_bit * v.right;

        const uint64_t overflow = v.right & 1;
        v.right = v.right >> 1 | v.left << 63;
        v.left = v.left >> 1 ^ overflow * REDUCTION;
    }
    store_big_endian(x, 8, z.left);
    store_big_endian(x + 8, 8, z.right);
}

/* 6.4 */
void ghash_update(uint8_t y[GHASH_BLOCK], const uint8_t h[GHASH_BLOCK], const uint8_t *data,
                  size_t len) {
    for (size_t at = 0; at < len; at += GHASH_BLOCK) {
        xor_bytes(y, y, data + at, smaller(GHASH_BLOCK, len - at));
        multiply(y, h);
    }
}
