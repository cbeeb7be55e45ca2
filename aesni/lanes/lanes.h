/* Montgomery arithmetic on several numbers at once, each with its own odd modulus.
 *
 * A number is an aligned array of lanes->words words, in Montgomery's form from load to store. As
 * in aesni/bignum, lengths are public and values secret, and results may replace operands.
 *
 * A kind may be used only if the CPU has its instructions. The callers need none of them. */
#ifndef AESNI_LANES_LANES_H
#define AESNI_LANES_LANES_H

#include "aesni/cpu.h"
#include "aesni/lanes/kind.h"
#include "bignum/modulus.h"

/* One modulus, prepared once for any lane of one kind. */
struct bn_lane_modulus {
    const struct bn_lane_kind *kind;
    const struct bn_lane_size *size; /* by the length in bytes; NULL if too long for the kind */
    bn_lane_word inverse;
    bn_lane_word value[BN_LANE_MAX_LIMBS];
    bn_lane_word one[BN_LANE_MAX_LIMBS];
    bn_lane_word r_squared[BN_LANE_MAX_LIMBS];
};

/* Room for a number of any kind and size. */
struct bn_lane_number {
    _Alignas(BN_LANE_ALIGNMENT) bn_lane_word words[BN_LANE_MAX_WORDS];
};

/* The lanes' moduli, and room to work. At 110 KiB it does not belong on a stack. */
struct bn_lanes {
    const struct bn_lane_kind *kind;
    const struct bn_lane_size *size;
    size_t count; /* of lanes in use; the others repeat the first modulus */
    size_t words; /* in a number */
    unsigned callers_mxcsr;

    /* These lie side by side in `room`, so that they do not compete for sets of the cache. */
    bn_lane_word *one; /* in Montgomery's form */
    bn_lane_word *r_squared, *temporary, *work, *folds;
    _Alignas(BN_LANE_ALIGNMENT)
        bn_lane_word room[(3 + BN_LANE_WORK_NUMBERS) * BN_LANE_MAX_WORDS + BN_LANE_FOLD_WORDS];
};

/* Room for a power, which wipes what it used. */
struct bn_lane_table {
    _Alignas(BN_LANE_ALIGNMENT) bn_lane_word words[20 * BN_LANE_MAX_WORDS];
};

/* The kind with the most lanes, which holds any modulus; NULL if none can run. */
static inline const struct bn_lane_kind *bn_widest_lanes(const struct x86_features *allowed) {
    return allowed->ifma ? &bn_ifma_lanes : allowed->avx2 && allowed->fma ? &bn_fma_lanes : NULL;
}

/* `len` is at least the length of m in bytes. */
void bn_lane_modulus_init(struct bn_lane_modulus *prepared, const struct bn_lane_kind *kind,
                          const struct modulus *m, size_t len);

/* Everything below is used between these two, and its arrays have `count` items, from 1 to the
 * kind's lanes. The moduli have the same `size`, and may repeat. Beginning costs less than a
 * multiplication. Until the end, which wipes, floating-point exceptions are masked and rounding is
 * to nearest. */
void bn_lanes_begin(struct bn_lanes *lanes, const struct bn_lane_modulus *const moduli[],
                    size_t count);
void bn_lanes_end(struct bn_lanes *lanes);

/* From numbers of any lengths. Those no longer than the modulus cost one multiplication. */
void bn_lanes_load(struct bn_lanes *lanes, bn_lane_word *result, const struct bn_number values[]);

/* To exact residues of limbs[lane] limbs, which hold the lane's modulus or, to skip it, are 0. */
static inline void bn_lanes_store(struct bn_lanes *lanes, bn_limb *const results[],
                                  const size_t limbs[], const bn_lane_word *a) {
    lanes->kind->store(lanes, results, limbs, a);
}

static inline void bn_lanes_multiply(struct bn_lanes *lanes, bn_lane_word *result,
                                     const bn_lane_word *a, const bn_lane_word *b) {
    lanes->size->multiply(result, a, b, lanes->folds, lanes->work, lanes->size->limbs);
}

static inline void bn_lanes_square(struct bn_lanes *lanes, bn_lane_word *result,
                                   const bn_lane_word *a) {
    lanes->size->square(result, a, a, lanes->folds, lanes->work, lanes->size->limbs);
}

/* Gives each lane its own entry of a table of numbers, which `result` does not overlap. All
 * `entries` are read alike. */
static inline void bn_lanes_select(const struct bn_lanes *lanes, bn_lane_word *result,
                                   const bn_lane_word *table, size_t entries,
                                   const bn_limb index[]) {
    lanes->kind->select(lanes, result, table, entries, index);
}

/* result = base^exponent, where no exponent has more than `exponent_bits`, which is at least 1. */
void bn_lanes_power(struct bn_lanes *lanes, bn_lane_word *result, const bn_lane_word *base,
                    const struct bn_number exponents[], size_t exponent_bits,
                    struct bn_lane_table *table);

/* The same, faster for exponents with few ones. Its time reveals the exponents, not the bases. */
void bn_lanes_power_public(struct bn_lanes *lanes, bn_lane_word *result, const bn_lane_word *base,
                           const struct bn_number exponents[], size_t exponent_bits,
                           struct bn_lane_table *table);

#endif
