/* SplitMix64: repeatable test data, the same on every machine. Never for secrets. */
#ifndef HARNESS_UTIL_PRNG_H
#define HARNESS_UTIL_PRNG_H

#include <stddef.h>
#include <stdint.h>

struct prng {
    uint64_t state; /* any seed */
};

static inline uint64_t prng_next(struct prng *prng) {
    uint64_t z = prng->state += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
    return z ^ (z >> 31);
}

static inline void prng_fill(struct prng *prng, uint8_t *bytes, size_t len) {
    uint64_t word = 0;
    for (size_t i = 0; i < len; i++) {
        word = i % 8 ? word >> 8 : prng_next(prng);
        bytes[i] = (uint8_t)word;
    }
}

#endif
