/* Exponentiation on the lanes, each with its own exponent. */
#include "aesni/bignum/power.h"
#include "aesni/lanes/lanes.h"

#include <string.h>

/* A multiplication was measured at about this many times `limbs` readings of a table's entry. */
enum { MULTIPLICATION_COST = 4 };

static void exponent_windows(bn_limb windows[BN_LANES], const struct bn_number exponents[BN_LANES],
                             size_t at, size_t width) {
    for (size_t lane = 0; lane < BN_LANES; lane++) {
        windows[lane] = bn_bits(exponents[lane], at, width);
    }
}

/* Makes each entry i the i-th power of the base. */
static void fill_table(struct bn_lanes *lanes, bn_lane_limb *table, size_t entries,
                       const bn_lane_limb *base) {
    const size_t limbs = lanes->size->limbs;
    memcpy(table, lanes->one, limbs * sizeof *table);
    memcpy(table + limbs, base, limbs * sizeof *table);
    for (size_t i = 2; i < entries; i += 2) {
        bn_lane_limb *even = table + i * limbs;
        bn_lanes_square(lanes, even, table + i / 2 * limbs);
        bn_lanes_multiply(lanes, even + limbs, even, table + limbs);
    }
}

void bn_lanes_power(struct bn_lanes *lanes, bn_lane_limb *result, const bn_lane_limb *base,
                    const struct bn_number exponents[BN_LANES], size_t exponent_bits,
                    struct bn_lane_table *table) {
    const size_t limbs = lanes->size->limbs;
    const size_t width =
        bn_best_window_width(exponent_bits, MULTIPLICATION_COST * limbs, BN_LANE_MAX_WINDOW);
    const size_t entries = (size_t)1 << width;
    bn_limb windows[BN_LANES];
    fill_table(lanes, table->entries, entries, base);

    size_t at = (exponent_bits - 1) / width * width;
    exponent_windows(windows, exponents, at, width);
    bn_lanes_select(lanes, result, table->entries, entries, windows);
    while (at > 0) {
        at -= width;
        exponent_windows(windows, exponents, at, width);
        for (size_t i = 0; i < width; i++) {
            bn_lanes_square(lanes, result, result);
        }
        bn_lanes_select(lanes, table->factor, table->entries, entries, windows);
        bn_lanes_multiply(lanes, result, result, table->factor);
    }
    bn_wipe(windows, BN_LANES);
    bn_lane_limbs_wipe(table->factor, limbs);
    bn_lane_limbs_wipe(table->entries, entries * limbs);
}

static bool any_set(bn_limb bits[BN_LANES], const struct bn_number exponents[BN_LANES], size_t at) {
    exponent_windows(bits, exponents, at, 1);
    return (bits[0] | bits[1] | bits[2] | bits[3]) != 0;
}

void bn_lanes_power_public(struct bn_lanes *lanes, bn_lane_limb *result, const bn_lane_limb *base,
                           const struct bn_number exponents[BN_LANES], size_t exponent_bits,
                           struct bn_lane_table *table) {
    bn_limb bits[BN_LANES];
    fill_table(lanes, table->entries, 2, base);

    size_t at = exponent_bits - 1;
    while (!any_set(bits, exponents, at) && at > 0) {
        at--;
    }
    bn_lanes_select(lanes, result, table->entries, 2, bits);
    while (at-- > 0) {
        bn_lanes_square(lanes, result, result);
        if (any_set(bits, exponents, at)) {
            bn_lanes_select(lanes, table->factor, table->entries, 2, bits);
            bn_lanes_multiply(lanes, result, result, table->factor);
        }
    }
    bn_lane_limbs_wipe(table->factor, lanes->size->limbs);
    bn_lane_limbs_wipe(table->entries, 2 * lanes->size->limbs);
}
