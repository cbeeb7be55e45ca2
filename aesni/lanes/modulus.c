/* Prepares a modulus. Its conversions to double are exact, whatever the floating-point state. */
#include "aesni/lanes/digits.h"
#include "aesni/lanes/lanes.h"

static void to_digits(double *digits, struct bn_number a, const struct bn_lane_size *size) {
    for (size_t i = 0; i < size->limbs; i++) {
        digits[i] = (double)bn_signed_digit(a, i, size->limb_bits);
    }
}

void bn_lane_modulus_init(struct bn_lane_modulus *prepared, const struct bn_modulus *m,
                          size_t len) {
    const struct bn_lane_size *size = bn_lane_sizes;
    while (size->modulus_bits < 8 * len) {
        size++;
    }
    const size_t limbs = m->kernels.limbs;
    prepared->size = size;
    prepared->inverse =
        (double)bn_signed_digit((struct bn_number){&m->inverse, 1}, 0, size->limb_bits);
    to_digits(prepared->value, (struct bn_number){m->value, limbs}, size);

    const size_t r_bits = size->limbs * size->limb_bits;
    bn_limb power[BN_MAX_LIMBS + 1] = {0};
    bn_limb r[BN_MAX_LIMBS]; /* in the Montgomery form of `m`, whose R is another */
    power[r_bits / BN_LIMB_BITS] = (bn_limb)1 << (r_bits % BN_LIMB_BITS);
    bn_mont_enter(r, power, r_bits / BN_LIMB_BITS + 1, m);
    bn_mont_leave(power, r, m);
    to_digits(prepared->one, (struct bn_number){power, limbs}, size);
    bn_mont_multiply_exact(power, power, r, m);
    to_digits(prepared->r_squared, (struct bn_number){power, limbs}, size);
    bn_wipe(power, limbs);
    bn_wipe(r, limbs);
}
