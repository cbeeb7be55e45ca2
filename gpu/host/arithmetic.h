/* Arithmetic on sizes and counts. */
#ifndef GPU_HOST_ARITHMETIC_H
#define GPU_HOST_ARITHMETIC_H

#include <stdint.h>

static inline uint64_t smaller(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t larger(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline uint64_t divide_up(uint64_t amount, uint64_t unit) {
    return (amount + unit - 1) / unit;
}

static inline uint64_t round_up(uint64_t amount, uint64_t unit) {
    return divide_up(amount, unit) * unit;
}

#endif
