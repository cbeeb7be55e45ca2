#include "aesni/bignum/power.h"

#include <string.h>

/* As measured, a multiplication takes as long as reading MULTIPLICATION_COST * limbs table entries.
 */
enum { MULTIPLICATION_COST = 10 };

void bn_power_key_init(struct bn_power_key *key, const struct bn_method *method,
                       const struct modulus *modulus, cb_bytes exponent) {
    bn_modulus_init(&key->modulus, method, modulus);
    key->exponent_bits = 8 * exponent.len;
    limbs_read_padded(key->exponent, BN_MAX_LIMBS, exponent);
}

static bn_limb exponent_window(const struct bn_power_key *key, size_t at, size_t width) {
    return bn_bits(bn_key_exponent(key), at, width);
}

static size_t window_cost(size_t width, size_t exponent_bits, size_t multiplication) {
    const size_t entries = (size_t)1 << width;
    const size_t windows = (exponent_bits + width - 1) / width;
    return (entries + windows) * multiplication + windows * entries;
}

size_t bn_best_window_width(size_t exponent_bits, size_t multiplication, size_t widest) {
    size_t width = 1;
    while (width < widest && window_cost(width + 1, exponent_bits, multiplication) <
                                 window_cost(width, exponent_bits, multiplication)) {
        width++;
    }
    return width;
}

static size_t widest_window_that_fits(size_t limbs) {
    size_t width = 1;
    while (limbs << (width + 1) <= BN_TABLE_LIMBS) {
        width++;
    }
    return width;
}

/* Given the base as entry 1, makes each entry i its i-th power. */
static void fill_table(bn_limb *table, size_t entries, const struct bn_modulus *m,
                       struct bn_scratch *scratch) {
    const size_t limbs = m->kernels.limbs;
    memcpy(table, m->one, limbs * sizeof *table);
    for (size_t i = 2; i < entries; i += 2) {
        bn_limb *even = table + i * limbs;
        bn_mont_square(even, table + i / 2 * limbs, m, scratch);
        bn_mont_multiply(even + limbs, even, table + limbs, m, scratch);
    }
}

/* Fixed windows, from the top: a window of zeros costs what any other does. */
void bn_power(bn_limb *result, const bn_limb *base, size_t base_limbs,
              const struct bn_power_key *key, struct bn_power_table *room) {
    const struct bn_modulus *m = &key->modulus;
    const size_t limbs = m->kernels.limbs;
    const size_t width = bn_best_window_width(key->exponent_bits, MULTIPLICATION_COST * limbs,
                                              widest_window_that_fits(limbs));
    const size_t entries = (size_t)1 << width;
    bn_limb *table = room->entries;
    _Alignas(64) bn_limb factor[BN_MAX_LIMBS];
    struct bn_scratch scratch;

    bn_mont_enter(table + limbs, base, base_limbs, m);
    fill_table(table, entries, m, &scratch);

    size_t at = (key->exponent_bits - 1) / width * width;
    m->kernels.select(result, table, limbs, entries, exponent_window(key, at, width));
    while (at > 0) {
        at -= width;
        m->kernels.select(factor, table, limbs, entries, exponent_window(key, at, width));
        for (size_t i = 0; i < width; i++) {
            bn_mont_square(result, result, m, &scratch);
        }
        bn_mont_multiply(result, result, factor, m, &scratch);
    }
    bn_mont_leave(result, result, m);

    bn_wipe(table, entries * limbs);
    bn_wipe(factor, limbs);
    bn_scratch_wipe(&scratch, m);
}

void bn_power_public(bn_limb *result, const bn_limb *base, size_t base_limbs,
                     const struct bn_power_key *key) {
    const struct bn_modulus *m = &key->modulus;
    const size_t limbs = m->kernels.limbs;
    bn_limb factor[BN_MAX_LIMBS];
    struct bn_scratch scratch;

    size_t at = key->exponent_bits - 1;
    while (at > 0 && !exponent_window(key, at, 1)) {
        at--;
    }
    bn_mont_enter(factor, base, base_limbs, m);
    memcpy(result, exponent_window(key, at, 1) ? factor : m->one, limbs * sizeof *result);
    while (at-- > 0) {
        bn_mont_square(result, result, m, &scratch);
        if (exponent_window(key, at, 1)) {
            bn_mont_multiply(result, result, factor, m, &scratch);
        }
    }
    bn_mont_leave(result, result, m);

    bn_wipe(factor, limbs);
    bn_scratch_wipe(&scratch, m);
}
