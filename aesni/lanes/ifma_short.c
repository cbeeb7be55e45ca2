/* Montgomery multiplication on eight lanes, for numbers so short that a whole product fits in the
 * registers. Karatsuba's additions would not pay here, so limbs have all 52 bits. Reduction folds,
 * as in ifma_lanes.c. */
#define VEC_BYTES 64
#include "aesni/lanes/ifma.h"
#include "aesni/vector/limbs.h"

enum { MOST_LIMBS = 10, ENTRIES_PER_SQUARE = (1 << BN_LANE_KERNEL_WINDOW) / BN_LANE_KERNEL_WINDOW };

/* sum += factor * a, in two sweeps, so that no multiply-add waits for the one before. */
INLINE void add_row(limb_vec sum[], limb_vec factor, const limb_vec a[], size_t limbs) {
    UNROLLED
    for (size_t i = 0; i < limbs; i++) {
        sum[i] = limbs_add_low(sum[i], factor, a[i]);
    }
    UNROLLED
    for (size_t i = 0; i < limbs; i++) {
        sum[i + 1] = limbs_add_high(sum[i + 1], factor, a[i]);
    }
}

INLINE void clear(limb_vec sum[], size_t limbs) {
    UNROLLED
    for (size_t i = 0; i < limbs; i++) {
        sum[i] = limbs_new_zero();
    }
}

INLINE void product(limb_vec sum[], const limb_vec a[], const limb_vec b[], size_t limbs) {
    clear(sum, 2 * limbs);
    UNROLLED
    for (size_t i = 0; i < limbs; i++) {
        add_row(sum + i, a[i], b, limbs);
    }
}

INLINE void square(limb_vec sum[], const limb_vec a[], size_t limbs) {
    clear(sum, 2 * limbs);
    UNROLLED
    for (size_t i = 0; i < limbs; i++) {
        add_row(sum + 2 * i + 1, a[i], a + i + 1, limbs - i - 1);
        sum[2 * i] += sum[2 * i];
        sum[2 * i + 1] += sum[2 * i + 1];
        add_row(sum + 2 * i, a[i], a + i, 1);
    }
}

/* A part of a table look-up. It runs during a reduction, which leaves the load and logic units
 * idle. */
struct lookup {
    limb_vec *kept;
    const limb_vec *entries;
    limb_vec masks[ENTRIES_PER_SQUARE];
};

INLINE void look_up_limb(const struct lookup *lookup, size_t i, size_t limbs) {
    limb_vec kept = lookup->kept[i];
    UNROLLED
    for (size_t entry = 0; entry < ENTRIES_PER_SQUARE; entry++) {
        kept |= lookup->entries[entry * limbs + i] & lookup->masks[entry];
        PIN(kept);
    }
    lookup->kept[i] = kept;
}

/* `lookup` may be NULL. */
INLINE void reduce(limb_vec result[], limb_vec sum[], const bn_lane_word *folds,
                   const bn_lane_word *work, const struct lookup *lookup, size_t limbs) {
    const limb_vec *m = (const limb_vec *)folds, *inverse = (const limb_vec *)work;
    const size_t top = limbs - 1;
    limb_vec fold[MOST_LIMBS];
    FORGET_LOADS();
    UNROLLED
    for (size_t i = 0; i < limbs; i++) {
        fold[i] = m[limbs + i];
    }
    UNROLLED
    for (size_t i = 0; i < limbs; i++) {
        if (i < top) {
            sum[i + 1] += sum[i] >> IFMA_BITS;
            add_row(sum + i + 1, sum[i], fold, limbs);
        } else {
            add_row(sum + top, limbs_add_low((limb_vec){0}, sum[top], *inverse), m, limbs);
        }
        if (lookup && i > 0) {
            look_up_limb(lookup, i, limbs);
        }
    }
    if (lookup) {
        look_up_limb(lookup, 0, limbs);
    }
    UNROLLED
    for (size_t i = 0; i < limbs; i++) {
        sum[limbs + i] += sum[top + i] >> IFMA_BITS;
        result[i] = sum[limbs + i] & IFMA_MASK;
    }
}

INLINE void window(limb_vec result[], const limb_vec *table, limb_vec wanted,
                   const bn_lane_word *folds, bn_lane_word *work, size_t limbs) {
    limb_vec sum[2 * MOST_LIMBS], power[MOST_LIMBS];
    struct lookup lookup = {.kept = (limb_vec *)work + 1, .entries = table};
    clear(lookup.kept, limbs);
    UNROLLED
    for (size_t i = 0; i < limbs; i++) {
        power[i] = result[i];
    }
    for (size_t bit = 0; bit < BN_LANE_KERNEL_WINDOW; bit++) {
        square(sum, power, limbs);
        UNROLLED
        for (size_t entry = 0; entry < ENTRIES_PER_SQUARE; entry++, wanted -= 1) {
            lookup.masks[entry] = limbs_equal(wanted, (limb_vec){0});
        }
        reduce(power, sum, folds, work, &lookup, limbs);
        lookup.entries += ENTRIES_PER_SQUARE * limbs;
    }
    product(sum, power, lookup.kept, limbs);
    reduce(result, sum, folds, work, NULL, limbs);
}

#define KERNELS(n)                                                                                 \
    void bn_ifma_multiply_##n(bn_lane_word *result, const bn_lane_word *a, const bn_lane_word *b,  \
                              const bn_lane_word *folds, bn_lane_word *work, size_t limbs) {       \
        (void)limbs;                                                                               \
        limb_vec sum[2 * (n)];                                                                     \
        product(sum, (const limb_vec *)a, (const limb_vec *)b, n);                                 \
        reduce((limb_vec *)result, sum, folds, work, NULL, n);                                     \
    }                                                                                              \
    void bn_ifma_square_##n(bn_lane_word *result, const bn_lane_word *a, const bn_lane_word *b,    \
                            const bn_lane_word *folds, bn_lane_word *work, size_t limbs) {         \
        (void)b, (void)limbs;                                                                      \
        limb_vec sum[2 * (n)];                                                                     \
        square(sum, (const limb_vec *)a, n);                                                       \
        reduce((limb_vec *)result, sum, folds, work, NULL, n);                                     \
    }                                                                                              \
    void bn_ifma_window_##n(bn_lane_word *result, const bn_lane_word *table,                       \
                            const bn_limb index[], const bn_lane_word *folds,                      \
                            bn_lane_word *work) {                                                  \
        window((limb_vec *)result, (const limb_vec *)table, (limb_vec)vec_load(index), folds,      \
               work, n);                                                                           \
    }

KERNELS(6)
KERNELS(10)
