/* The loop that aesni/kernelgen/chacha.py writes. It needs AVX2 and BMI2. */
#ifndef AESNI_CHACHA_STITCH_H
#define AESNI_CHACHA_STITCH_H

#include "aesni/chacha/poly1305.h"

/* Whole blocks that wait to be hashed. */
struct backlog {
    struct poly1305 mac;
    const uint8_t *next, *end;
};
_Static_assert(offsetof(struct backlog, next) == 48, "the generator knows this layout");

/* Each of `passes`, at least one, hashes up to 512 bytes of the backlog, and only then XORs 512
 * bytes of text with the keystream of `state` and steps its counters. `state` is a set of 16
 * aligned vectors, with room for 4 more after it. */
void chacha_stitched_passes(void *state, const uint8_t *in, uint8_t *out, size_t passes,
                            struct backlog *backlog);

#endif
