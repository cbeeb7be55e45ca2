#include "aesni/bignum/montgomery.h"

#include <string.h>

/* Makes a + carry * R exact, given that it is below 2m. */
static void subtract_if_over(bn_limb *a, bn_limb carry, const struct bn_modulus *m) {
    const bn_limb borrow = bn_subtract_masked(a, a, m->value, limb_mask(1), m->kernels.limbs);
    bn_add_masked(a, a, m->value, limb_mask(borrow ^ carry), m->kernels.limbs);
}

static void mod_add(bn_limb *result, const bn_limb *a, const bn_limb *b,
                    const struct bn_modulus *m) {
    subtract_if_over(result, bn_add_masked(result, a, b, limb_mask(1), m->kernels.limbs), m);
}

void bn_modulus_init(struct bn_modulus *m, const struct bn_method *method,
                     const struct modulus *portable) {
    memset(m, 0, sizeof *m);
    m->kernels = bn_choose_kernels(method, portable->limbs);
    m->inverse = portable->negated_inverse;
    memcpy(m->value, portable->value, sizeof m->value);
    const int r_bits = (int)m->kernels.limbs * BN_LIMB_BITS;
    modulus_power_of_two(m->one, r_bits, portable);
    modulus_shift(m->r_squared, m->one, r_bits, portable);
    if (method->reduction == BN_ONE_STEP) {
        modulus_negated_inverse(m->whole_inverse, m->kernels.limbs, portable);
    }
}

/* Figure 4 of Kounavis et al., "Encrypting the Internet": one and a half multiplications. */
void bn_mont_reduce_in_one_step(bn_limb *result, const bn_limb *product,
                                const struct bn_modulus *m) {
    const size_t limbs = m->kernels.limbs;
    bn_limb *quotient = result;
    bn_limb sum[2 * BN_MAX_LIMBS];
    bn_multiply_low(quotient, product, m->whole_inverse, limbs);
    m->kernels.multiply(sum, quotient, m->value, limbs);
    const bn_limb carry = bn_add_masked(sum, sum, product, limb_mask(1), 2 * limbs);
    bn_subtract_masked(result, sum + limbs, m->value, limb_mask(carry), limbs);
    bn_wipe(sum, 2 * limbs);
}

void bn_mont_multiply_exact(bn_limb *result, const bn_limb *a, const bn_limb *b,
                            const struct bn_modulus *m) {
    struct bn_scratch scratch;
    bn_mont_multiply(result, a, b, m, &scratch);
    subtract_if_over(result, 0, m);
    bn_scratch_wipe(&scratch, m);
}

/* Horner's rule on the digits of `a` in base R, from the top one, which may be short or empty. */
void bn_mont_enter(bn_limb *result, const bn_limb *a, size_t a_limbs, const struct bn_modulus *m) {
    const size_t limbs = m->kernels.limbs;
    size_t at = a_limbs == 0 ? 0 : (a_limbs - 1) / limbs * limbs;
    memset(result, 0, limbs * sizeof *result);
    memcpy(result, a + at, (a_limbs - at) * sizeof *a);
    bn_mont_multiply_exact(result, result, m->r_squared, m);

    bn_limb digit[BN_MAX_LIMBS];
    while (at > 0) {
        at -= limbs;
        bn_mont_multiply_exact(result, result, m->r_squared, m);
        bn_mont_multiply_exact(digit, a + at, m->r_squared, m);
        mod_add(result, result, digit, m);
    }
    bn_wipe(digit, limbs);
}

void bn_mont_leave(bn_limb *result, const bn_limb *a, const struct bn_modulus *m) {
    const size_t limbs = m->kernels.limbs;
    struct bn_scratch scratch;
    memcpy(scratch.product, a, limbs * sizeof *a);
    memset(scratch.product + limbs, 0, limbs * sizeof *a);
    bn_mont_reduce(result, m, &scratch);
    subtract_if_over(result, 0, m);
    bn_scratch_wipe(&scratch, m);
}
