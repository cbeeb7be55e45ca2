/* The field on any x86-64: one number, in five limbs of 51 bits. A product's limbs are below
 * 2^51 + 2^13, and a factor's below 2^54. */
#ifndef AESNI_X25519_FIELD_SCALAR_H
#define AESNI_X25519_FIELD_SCALAR_H

#include <stdint.h>

enum { LANES = 1, LIMBS = 5, RADIX_BITS = 51 };
#define LIMB_START(k) (RADIX_BITS * (k))
typedef uint64_t limb, word;
typedef unsigned __int128 column;

#include "aesni/x25519/field.h"

#define LIMB_MASK LOW_BITS(RADIX_BITS)

INLINE void carry(limb *out, const column *columns) {
    limb above = 0;
    EACH_LIMB(k) {
        const column sum = columns[k] + above;
        out[k] = (limb)sum & LIMB_MASK;
        above = (limb)(sum >> RADIX_BITS);
    }
    out[0] += 19 * above;
    out[1] += out[0] >> RADIX_BITS;
    out[0] &= LIMB_MASK;
}

__attribute__((noinline, unused)) static void multiply(struct product *out, const struct factor *a,
                                                       const struct factor *b) {
    column columns[LIMBS] = {0};
    EACH_LIMB(k) EACH_LIMB(i) {
        const limb other = i <= k ? b->limbs[k - i] : 19 * b->limbs[LIMBS + k - i];
        columns[k] += (column)a->limbs[i] * other;
    }
    carry(out->limbs, columns);
}

__attribute__((noinline, unused)) static void square(struct product *out, const struct factor *a) {
    column columns[LIMBS] = {0};
    EACH_LIMB(k) EACH_LIMB(i) {
        const int j = (LIMBS + k - i) % LIMBS;
        if (i <= j) {
            const limb left = a->limbs[i] << (i < j), right = a->limbs[j] * (i <= k ? 1 : 19);
            columns[k] += (column)left * right;
        }
    }
    carry(out->limbs, columns);
}

INLINE void add(struct factor *out, const struct product *a, const struct product *b) {
    EACH_LIMB(k) {
        out->limbs[k] = a->limbs[k] + b->limbs[k];
    }
}

/* Adds 2p, so that no limb is negative. */
INLINE void subtract(struct factor *out, const struct product *a, const struct product *b) {
    EACH_LIMB(k) {
        out->limbs[k] = a->limbs[k] + 2 * (LIMB_MASK - (k ? 0 : 18)) - b->limbs[k];
    }
}

INLINE void as_factor(struct factor *out, const struct product *a) {
    EACH_LIMB(k) {
        out->limbs[k] = a->limbs[k];
    }
}

INLINE void add_a24_times(struct factor *out, const struct product *a, const struct factor *b) {
    column columns[LIMBS];
    EACH_LIMB(k) {
        columns[k] = (column)b->limbs[k] * A24 + a->limbs[k];
    }
    carry(out->limbs, columns);
}

INLINE limb limb_from_integer(word integer, int k) {
    (void)k;
    return integer;
}

INLINE word limb_to_integer(limb a, int k) {
    (void)k;
    return a;
}

INLINE limb limb_choose(word mask, limb ones, limb zeros) {
    __asm__("" : "+r"(mask)); /* or the compiler might branch on it */
    return zeros ^ (mask & (ones ^ zeros));
}

INLINE limb limb_look_up(const uint64_t entries[TABLE_ENTRIES], word index) {
    typedef uint32_t halves __attribute__((vector_size(16), may_alias));
    typedef uint64_t pair __attribute__((vector_size(16)));
    const halves wanted = (halves){0} + (uint32_t)index, first = {0, 0, 1, 1};
    halves found = {0};
    UNROLLED for (uint32_t i = 0; i < TABLE_ENTRIES; i += 2) {
        found |= *(const halves *)(entries + i) & (halves)(wanted == first + i);
    }
    return ((pair)found)[0] | ((pair)found)[1];
}

#endif
