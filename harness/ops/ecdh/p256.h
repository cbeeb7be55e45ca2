/* What the library and the command line both know of P-256. */
#ifndef HARNESS_OPS_ECDH_P256_H
#define HARNESS_OPS_ECDH_P256_H

#include <cipherbed/backend.h>
#include <stdbool.h>

enum { SCALAR_BYTES = 32, POINT_BYTES = 65, UNCOMPRESSED = 4 };

static const uint8_t p256_order[SCALAR_BYTES] = {
    0xff, 0xff, 0xff, 0xff, 0x00, 0x00, 0x00, 0x00, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff,
    0xbc, 0xe6, 0xfa, 0xad, 0xa7, 0x17, 0x9e, 0x84, 0xf3, 0xb9, 0xca, 0xc2, 0xfc, 0x63, 0x25, 0x51};

/* Whether it is from 1 to the order less 1. Only the answer shows in the time. */
static inline bool is_p256_scalar(const uint8_t *scalar) {
    uint64_t borrow = 0, any = 0;
    for (int i = SCALAR_BYTES - 4; i >= 0; i -= 4) {
        const uint8_t *a = scalar + i, *n = p256_order + i;
        const uint32_t word = (uint32_t)a[0] << 24 | a[1] << 16 | a[2] << 8 | a[3];
        borrow =
            ((uint64_t)word - ((uint32_t)n[0] << 24 | n[1] << 16 | n[2] << 8 | n[3]) - borrow) >>
            63;
        any |= word;
    }
    bool in_range = borrow & (0 - any) >> 63;
    cb_declassify(&in_range, sizeof in_range);
    return in_range;
}

#endif
