/* Montgomery arithmetic on four numbers at once, each with its own odd modulus.
 *
 * A number is an array of size->limbs bn_lane_limb, in Montgomery's form from load to store. As in
 * aesni/bignum, lengths are public and values secret, and results may replace operands.
 *
 * Everything here needs bn_lanes_available, and everything that takes a `struct bn_lanes` must be
 * called between bn_lanes_begin and bn_lanes_end. */
#ifndef AESNI_LANES_LANES_H
#define AESNI_LANES_LANES_H

#include "aesni/bignum/montgomery.h"
#include "aesni/lanes/kernels.h"

/* One modulus, prepared once for any lane. */
struct bn_lane_modulus {
    const struct bn_lane_size *size; /* depends only on the modulus's length in bytes */
    double inverse;
    double value[BN_LANE_MAX_LIMBS];
    double one[BN_LANE_MAX_LIMBS];
    double r_squared[BN_LANE_MAX_LIMBS];
};

/* Four moduli, and room to work. At 70 KiB it does not belong on a stack. */
struct bn_lanes {
    const struct bn_lane_size *size;
    struct bn_lane_work work;
    bn_lane_limb one[BN_LANE_MAX_LIMBS]; /* in Montgomery's form */
    bn_lane_limb r_squared[BN_LANE_MAX_LIMBS];
    bn_lane_limb temporary[BN_LANE_MAX_LIMBS];
    bn_lane_limb folds[(1 + BN_LANE_MAX_FOLDS) * BN_LANE_MAX_LIMBS];
};

enum { BN_LANE_MAX_WINDOW = 5 };

/* Room for a power, which wipes what it used. */
struct bn_lane_table {
    bn_lane_limb factor[BN_LANE_MAX_LIMBS];
    bn_lane_limb entries[BN_LANE_MAX_LIMBS << BN_LANE_MAX_WINDOW];
};

static inline bool bn_lanes_available(const struct x86_features *allowed) {
    return allowed->avx2 && allowed->fma;
}

/* `len` is the length of m in bytes. */
void bn_lane_modulus_init(struct bn_lane_modulus *prepared, const struct bn_modulus *m, size_t len);

/* Rounds to nearest and masks every exception, until the result is given to bn_lanes_end. */
unsigned bn_lanes_begin(void);
void bn_lanes_end(unsigned callers_state);

/* The moduli have the same `size`, and may repeat. It costs less than a multiplication. */
void bn_lanes_init(struct bn_lanes *lanes, const struct bn_lane_modulus *const moduli[BN_LANES]);
void bn_lanes_wipe(struct bn_lanes *lanes);

/* From numbers of any lengths: one multiplication for each modulus's length in the longest. */
void bn_lanes_load(struct bn_lanes *lanes, bn_lane_limb *result,
                   const struct bn_number values[BN_LANES]);

/* To exact residues of limbs[lane] limbs, which hold the lane's modulus or, to skip it, are 0. */
void bn_lanes_store(struct bn_lanes *lanes, bn_limb *const results[BN_LANES],
                    const size_t limbs[BN_LANES], const bn_lane_limb *a);

static inline void bn_lanes_multiply(struct bn_lanes *lanes, bn_lane_limb *result,
                                     const bn_lane_limb *a, const bn_lane_limb *b) {
    lanes->size->multiply(result, a, b, lanes->folds, &lanes->work);
}

static inline void bn_lanes_square(struct bn_lanes *lanes, bn_lane_limb *result,
                                   const bn_lane_limb *a) {
    lanes->size->square(result, a, a, lanes->folds, &lanes->work);
}

/* Gives each lane its own entry of a table of numbers, which `result` does not overlap. All
 * `entries` are read alike. */
void bn_lanes_select(const struct bn_lanes *lanes, bn_lane_limb *result, const bn_lane_limb *table,
                     size_t entries, const bn_limb index[BN_LANES]);

/* result = base^exponent, where no exponent has more than `exponent_bits`, which is at least 1. */
void bn_lanes_power(struct bn_lanes *lanes, bn_lane_limb *result, const bn_lane_limb *base,
                    const struct bn_number exponents[BN_LANES], size_t exponent_bits,
                    struct bn_lane_table *table);

/* The same, faster for exponents with few ones. Its time reveals the exponents, not the bases. */
void bn_lanes_power_public(struct bn_lanes *lanes, bn_lane_limb *result, const bn_lane_limb *base,
                           const struct bn_number exponents[BN_LANES], size_t exponent_bits,
                           struct bn_lane_table *table);

static inline void bn_lane_limbs_wipe(bn_lane_limb *secret, size_t limbs) {
    bn_wipe((bn_limb *)secret, BN_LANES * limbs);
}

#endif
