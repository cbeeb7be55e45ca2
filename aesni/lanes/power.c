/* Exponentiation on the lanes, each with its own exponent. */
#include "aesni/bignum/power.h"
#include "aesni/lanes/lanes.h"

#include <string.h>

enum { MAX_WINDOW = 5, LOOKUPS_IF_HIDDEN = 100 };

static void exponent_windows(const struct bn_lanes *lanes, bn_limb windows[],
                             const struct bn_number exponents[], size_t at, size_t width) {
    for (size_t lane = 0; lane < lanes->count; lane++) {
        windows[lane] = bn_bits(exponents[lane], at, width);
    }
}

/* Makes each entry i the i-th power of the base. */
static void fill_table(struct bn_lanes *lanes, bn_lane_word *table, size_t entries,
                       const bn_lane_word *base) {
    const size_t words = lanes->words;
    memcpy(table, lanes->one, words * sizeof *table);
    memcpy(table + words, base, words * sizeof *table);
    for (size_t i = 2; i < entries; i += 2) {
        bn_lane_word *even = table + i * words;
        bn_lanes_square(lanes, even, table + i / 2 * words);
        bn_lanes_multiply(lanes, even + words, even, table + words);
    }
}

static size_t window_width(const struct bn_lanes *lanes, size_t exponent_bits) {
    if (lanes->size->window) {
        return bn_best_window_width(exponent_bits, LOOKUPS_IF_HIDDEN, BN_LANE_KERNEL_WINDOW);
    }
    size_t widest = MAX_WINDOW;
    while ((sizeof(bn_lane_word) * lanes->words << widest) > sizeof(struct bn_lane_table)) {
        widest--;
    }
    return bn_best_window_width(exponent_bits, lanes->kind->lookups_per_limb * lanes->size->limbs,
                                widest);
}

/* result = result^(2^width) * table[index] */
static void raise_and_multiply(struct bn_lanes *lanes, bn_lane_word *result,
                               const bn_lane_word *table, size_t width,
                               const bn_limb index[BN_MAX_LANES]) {
    if (lanes->size->window && width == BN_LANE_KERNEL_WINDOW) {
        lanes->size->window(result, table, index, lanes->folds, lanes->work);
        return;
    }
    for (size_t i = 0; i < width; i++) {
        bn_lanes_square(lanes, result, result);
    }
    bn_lanes_select(lanes, lanes->temporary, table, (size_t)1 << width, index);
    bn_lanes_multiply(lanes, result, result, lanes->temporary);
}

void bn_lanes_power(struct bn_lanes *lanes, bn_lane_word *result, const bn_lane_word *base,
                    const struct bn_number exponents[], size_t exponent_bits,
                    struct bn_lane_table *table) {
    const size_t width = window_width(lanes, exponent_bits);
    const size_t entries = (size_t)1 << width;
    bn_limb windows[BN_MAX_LANES] = {0};
    fill_table(lanes, table->words, entries, base);

    size_t at = (exponent_bits - 1) / width * width;
    exponent_windows(lanes, windows, exponents, at, width);
    bn_lanes_select(lanes, result, table->words, entries, windows);
    while (at > 0) {
        at -= width;
        exponent_windows(lanes, windows, exponents, at, width);
        raise_and_multiply(lanes, result, table->words, width, windows);
    }
    bn_wipe(windows, BN_MAX_LANES);
    bn_wipe(table->words, entries * lanes->words);
}

/* The base in the lanes whose exponent has bit `at`, and 1 in the others; NULL if none has it. */
static const bn_lane_word *public_factor(struct bn_lanes *lanes, const bn_lane_word *table,
                                         const struct bn_number exponents[], size_t at) {
    bn_limb bits[BN_MAX_LANES];
    size_t ones = 0;
    exponent_windows(lanes, bits, exponents, at, 1);
    for (size_t lane = 0; lane < lanes->count; lane++) {
        ones += bits[lane];
    }
    if (ones == 0 || ones == lanes->count) {
        return ones == 0 ? NULL : table + lanes->words;
    }
    bn_lanes_select(lanes, lanes->temporary, table, 2, bits);
    return lanes->temporary;
}

void bn_lanes_power_public(struct bn_lanes *lanes, bn_lane_word *result, const bn_lane_word *base,
                           const struct bn_number exponents[], size_t exponent_bits,
                           struct bn_lane_table *table) {
    fill_table(lanes, table->words, 2, base);
    const bn_lane_word *factor = NULL;
    size_t at = exponent_bits;
    while (!factor && at > 0) {
        factor = public_factor(lanes, table->words, exponents, --at);
    }
    memcpy(result, factor ? factor : lanes->one, lanes->words * sizeof *result);
    while (at-- > 0) {
        factor = public_factor(lanes, table->words, exponents, at);
        bn_lanes_square(lanes, result, result);
        if (factor) {
            bn_lanes_multiply(lanes, result, result, factor);
        }
    }
    bn_wipe(table->words, 2 * lanes->words);
}
