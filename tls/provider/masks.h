/* Comparisons without branches. A mask is all ones or zero; values are below 2^63. */
#ifndef TLS_PROVIDER_MASKS_H
#define TLS_PROVIDER_MASKS_H

#include <stdint.h>

static inline uint64_t mask_less(uint64_t a, uint64_t b) {
    uint64_t mask = 0 - ((a - b) >> 63);
    __asm__("" : "+r"(mask)); /* or the compiler might see a condition, and branch */
    return mask;
}

static inline uint64_t mask_equal(uint64_t a, uint64_t b) {
    return mask_less(a ^ b, 1);
}

static inline uint64_t mask_select(uint64_t mask, uint64_t if_set, uint64_t if_clear) {
    return (if_set & mask) | (if_clear & ~mask);
}

#endif
