/* The field on AVX-512 IFMA: eight numbers, in four limbs of 52 bits and one of 47.
 *
 * A product's carries are left in its limbs, which are below 2^56. They move when it becomes a
 * factor, so a sum of two products costs one pass. Even then they are only copied: IFMA ignores all
 * but a limb's low 52 bits, so the others mean nothing in a factor. Its top limb is below
 * 2^47 + 2^7. */
#ifndef AESNI_X25519_FIELD_IFMA_H
#define AESNI_X25519_FIELD_IFMA_H

#define VEC_BYTES 64
#include "aesni/vector/limbs.h"
#include "aesni/vector/words.h"

enum { LANES = 8, LIMBS = 5, TOP = LIMBS - 1 };
#define LIMB_START(k) ((k) < LIMBS ? IFMA_BITS * (k) : 255)
typedef limb_vec limb, word;

#include "aesni/x25519/field.h"

enum { FOLD = 19 << 5 }; /* 2^260 modulo p */

INLINE void accumulate(limb *columns, limb a, limb b) {
    columns[0] = limbs_add_low(columns[0], a, b);
    columns[1] = limbs_add_high(columns[1], a, b);
}

INLINE void clear(limb *columns) {
    UNROLLED for (int k = 0; k < 2 * LIMBS; k++) {
        columns[k] = limbs_new_zero();
    }
}

/* The last column is just over 2^42 at most, so its product with FOLD has no high half. */
INLINE void reduce(struct product *out, limb *columns) {
    const limb fold = limbs_broadcast(FOLD);
    limb *const upper = columns + LIMBS;
    UNROLLED for (int k = 0; k < TOP; k++) {
        upper[k + 1] += upper[k] >> IFMA_BITS;
        accumulate(columns + k, upper[k], fold);
    }
    columns[TOP] = limbs_add_low(columns[TOP], upper[TOP], fold);
    EACH_LIMB(k) {
        out->limbs[k] = columns[k];
    }
}

INLINE void multiply(struct product *out, const struct factor *a, const struct factor *b) {
    limb columns[2 * LIMBS];
    clear(columns);
    EACH_LIMB(i) EACH_LIMB(j) {
        accumulate(columns + i + j, a->limbs[i], b->limbs[j]);
    }
    reduce(out, columns);
}

INLINE void square(struct product *out, const struct factor *a) {
    limb columns[2 * LIMBS];
    clear(columns);
    EACH_LIMB(i) {
        UNROLLED for (int j = i + 1; j < LIMBS; j++) {
            accumulate(columns + i + j, a->limbs[i], a->limbs[j]);
        }
    }
    UNROLLED for (int k = 1; k < 2 * LIMBS - 1; k++) {
        columns[k] += columns[k];
    }
    EACH_LIMB(i) {
        accumulate(columns + 2 * i, a->limbs[i], a->limbs[i]);
    }
    reduce(out, columns);
}

/* Takes limbs below 2^58. */
INLINE void carry(struct factor *a) {
    limb *const limbs = a->limbs;
    limbs[0] = limbs_add_low(limbs[0], limbs[TOP] >> LIMB_BITS(TOP), limbs_broadcast(19));
    limbs[TOP] &= LOW_BITS(LIMB_BITS(TOP));
    UNROLLED for (int k = 0; k < TOP; k++) {
        limbs[k + 1] += limbs[k] >> IFMA_BITS;
    }
}

INLINE void add(struct factor *out, const struct product *a, const struct product *b) {
    EACH_LIMB(k) {
        out->limbs[k] = a->limbs[k] + b->limbs[k];
    }
    carry(out);
}

/* Adds 2^10 p, so that no limb is negative. */
INLINE void subtract(struct factor *out, const struct product *a, const struct product *b) {
    EACH_LIMB(k) {
        out->limbs[k] = a->limbs[k] + 32 * (IFMA_MASK - (k ? 0 : FOLD - 1)) - b->limbs[k];
    }
    carry(out);
}

INLINE void as_factor(struct factor *out, const struct product *a) {
    EACH_LIMB(k) {
        out->limbs[k] = a->limbs[k];
    }
    carry(out);
}

INLINE void add_a24_times(struct factor *out, const struct product *a, const struct factor *b) {
    limb columns[LIMBS + 1];
    EACH_LIMB(k) {
        columns[k] = a->limbs[k];
    }
    columns[LIMBS] = limbs_new_zero();
    EACH_LIMB(k) {
        accumulate(columns + k, b->limbs[k], limbs_broadcast(A24));
    }
    EACH_LIMB(k) {
        out->limbs[k] =
            k ? columns[k] : limbs_add_low(columns[0], columns[LIMBS], limbs_broadcast(FOLD));
    }
    carry(out);
}

INLINE limb limb_from_integer(word integer, int k) {
    (void)k;
    return integer;
}

INLINE word limb_to_integer(limb a, int k) {
    (void)k;
    return a & IFMA_MASK;
}

INLINE limb limb_choose(word mask, limb ones, limb zeros) {
    return (limb)vec_choose((vec)mask, (vec)ones, (vec)zeros);
}

INLINE limb limb_look_up(const uint64_t entries[TABLE_ENTRIES], word index) {
#if VEC_AVX512
    return (limb)_mm512_permutex2var_epi64(vec_load(entries), (vec)index, vec_load(entries + 8));
#else
    limb found = {0};
    for (uint64_t i = 0; i < TABLE_ENTRIES; i++) {
        found |= limbs_equal(index, limbs_broadcast(i)) & entries[i];
    }
    return found;
#endif
}

#endif
