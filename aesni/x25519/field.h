/* Arithmetic modulo p = 2^255 - 19, on one number in each of LANES lanes.
 *
 * A field_*.h defines LANES, LIMBS, LIMB_START(k) and the types `limb` and `word`, which is 64 bits
 * for each lane. It then includes this file, and defines the functions that are declared here.
 *
 * Limbs have room for only so much, so there are two types of number: a multiplication takes
 * factors and gives a product, and an addition takes products and gives a factor. */
#ifndef AESNI_X25519_FIELD_H
#define AESNI_X25519_FIELD_H

#include "aesni/unroll.h"

#include <stdint.h>

#define EACH_LIMB(k) UNROLLED for (int k = 0; k < LIMBS; k++) /* NOLINT(*-macro-parentheses) */
#define LIMB_BITS(k) (LIMB_START((k) + 1) - LIMB_START(k))
#define LOW_BITS(count) ((UINT64_C(1) << (count)) - 1)

enum { A24 = 121665, TABLE_ENTRIES = 16 };

struct factor {
    limb limbs[LIMBS];
};

struct product {
    limb limbs[LIMBS];
};

static void multiply(struct product *out, const struct factor *a, const struct factor *b);
static void square(struct product *out, const struct factor *a);
static void add(struct factor *out, const struct product *a, const struct product *b);
static void subtract(struct factor *out, const struct product *a, const struct product *b);
static void as_factor(struct factor *out, const struct product *a);
static void add_a24_times(struct factor *out, const struct product *a, const struct factor *b);

/* Limb k of a factor, from an integer of up to LIMB_BITS(k) bits. */
static limb limb_from_integer(word integer, int k);

/* The reverse, for any factor. All the limbs together may add a multiple of p. */
static word limb_to_integer(limb a, int k);

/* `mask` is all ones or all zeros in each lane. */
static limb limb_choose(word mask, limb ones, limb zeros);

/* Each lane's own entry. No address depends on the index. */
static limb limb_look_up(const uint64_t entries[TABLE_ENTRIES], word index);

#endif
