/* A kind of lanes: a vector's width, a type of limb, and the code that depends on them. */
#ifndef AESNI_LANES_KIND_H
#define AESNI_LANES_KIND_H

#include "aesni/bignum/limbs.h"

enum { BN_FMA_LANES = 4, BN_MAX_LANES = 8, BN_LANE_MAX_LIMBS = 187 };

/* One limb of one lane: an integer, or the bits of a double. Limb i of a lane is word
 * i * lanes + lane of a number, which zeros pad to whole vectors. */
typedef uint64_t bn_lane_word __attribute__((may_alias));

/* The most that any kind needs for a number, for its folds and for its kernels' work. */
enum {
    BN_LANE_MAX_WORDS = 8 * 161,
    BN_LANE_FOLD_WORDS = 8 * BN_FMA_LANES * BN_LANE_MAX_LIMBS,
    BN_LANE_WORK_NUMBERS = 3,
    BN_LANE_ALIGNMENT = 64
};

/* result = a * b / R mod m, where a square ignores `b`. The kernels reduce by folding: a low limb
 * is multiplied by radix^-k mod m and added k columns higher. Number k of `folds` is that constant,
 * except that number 0 is m. The first vector of `work` is -1 / m mod radix. */
typedef void bn_lane_kernel(bn_lane_word *result, const bn_lane_word *a, const bn_lane_word *b,
                            const bn_lane_word *folds, bn_lane_word *work, size_t limbs);

/* One window of a power: result = result^16 * table[index], reading all 16 entries alike. `index`
 * has an item for every lane. */
enum { BN_LANE_KERNEL_WINDOW = 4 };
typedef void bn_lane_window_kernel(bn_lane_word *result, const bn_lane_word *table,
                                   const bn_limb index[], const bn_lane_word *folds,
                                   bn_lane_word *work);

struct bn_lane_size {
    size_t modulus_bits; /* at most */
    size_t limbs;
    size_t limb_bits; /* the radix is 2^limb_bits, and R is radix^limbs */
    size_t folds;     /* the greatest k */
    bn_lane_kernel *multiply;
    bn_lane_kernel *square;
    bn_lane_window_kernel *window; /* NULL for most */
};

struct bn_lanes;

struct bn_lane_kind {
    size_t lanes;
    size_t vector_words;
    const struct bn_lane_size *sizes; /* in rising order, up to one of 0 bits */

    /* A multiplication costs as much as reading this many times `limbs` entries of a table. */
    size_t lookups_per_limb;

    bn_lane_word (*digit)(struct bn_number a, size_t index, size_t limb_bits);
    void (*begin)(struct bn_lanes *lanes); /* finds the folds, given m and its inverse */

    /* As in lanes.h, but `values` has BN_MAX_LANES items, of at most `longest` limbs. */
    void (*load)(struct bn_lanes *lanes, bn_lane_word *result, const struct bn_number values[],
                 size_t longest);
    void (*store)(struct bn_lanes *lanes, bn_limb *const results[], const size_t limbs[],
                  const bn_lane_word *a);
    void (*select)(const struct bn_lanes *lanes, bn_lane_word *result, const bn_lane_word *table,
                   size_t entries, const bn_limb index[]);
};

/* Four lanes of doubles, for AVX2 and FMA. */
extern const struct bn_lane_kind bn_fma_lanes;

/* Eight lanes of integers, for IFMA. */
extern const struct bn_lane_kind bn_ifma_lanes;

/* Limb-parallel IFMA: a vector holds several limbs of one number, or of two. These kinds do not
 * hold the longest moduli. */
extern const struct bn_lane_kind bn_ifma_limbs_x1, bn_ifma_limbs_x2;

#endif
