#include "aesni/bignum/montgomery.h"

#include <string.h>

/* Makes a + carry * R exact, given that it is below 2m. */
static void subtract_if_over(bn_limb *a, bn_limb carry, const struct bn_modulus *m) {
    const bn_limb borrow = bn_subtract_masked(a, a, m->value, bn_mask(1), m->kernels.limbs);
    bn_add_masked(a, a, m->value, bn_mask(borrow ^ carry), m->kernels.limbs);
}

static void mod_add(bn_limb *result, const bn_limb *a, const bn_limb *b,
                    const struct bn_modulus *m) {
    subtract_if_over(result, bn_add_masked(result, a, b, bn_mask(1), m->kernels.limbs), m);
}

static void double_repeatedly(bn_limb *a, size_t times, const struct bn_modulus *m) {
    for (size_t i = 0; i < times; i++) {
        mod_add(a, a, a, m);
    }
}

/* Newton's iteration. An odd number is its own inverse to 3 bits, and each step doubles them. */
static bn_limb negated_inverse(bn_limb odd) {
    bn_limb inverse = odd;
    for (int bits = 3; bits < BN_LIMB_BITS; bits *= 2) {
        inverse *= 2 - odd * inverse;
    }
    return 0 - inverse;
}

/* The quotient that reducing the number 1 word by word would find. */
static void find_whole_inverse(struct bn_modulus *m) {
    const size_t limbs = m->kernels.limbs;
    bn_limb rest[BN_MAX_LIMBS] = {1};
    for (size_t i = 0; i < limbs; i++) {
        m->whole_inverse[i] = rest[i] * m->inverse;
        bn_add_multiple(rest + i, m->value, m->whole_inverse[i], limbs - i);
    }
}

/* The constants come from doubling and squaring, because a division's time depends on m. */
void bn_modulus_init(struct bn_modulus *m, const struct bn_method *method, struct bn_bytes value) {
    memset(m, 0, sizeof *m);
    m->kernels = bn_choose_kernels(method, bn_limbs_for_bytes(value.len));
    const size_t limbs = m->kernels.limbs;
    bn_from_bytes(m->value, limbs, value);
    m->inverse = negated_inverse(m->value[0]);
    if (method->reduction == BN_ONE_STEP) {
        find_whole_inverse(m);
    }

    const size_t top_byte_shift = 8 * (value.len - 1);
    m->one[top_byte_shift / BN_LIMB_BITS] = (bn_limb)1 << (top_byte_shift % BN_LIMB_BITS);
    subtract_if_over(m->one, 0, m); /* m may be 1 */
    double_repeatedly(m->one, BN_LIMB_BITS * limbs - top_byte_shift, m);

    /* R^2 is the Montgomery form of R, which is (2^limbs)^64. */
    memcpy(m->r_squared, m->one, sizeof m->one);
    double_repeatedly(m->r_squared, limbs, m);
    for (int power = 1; power < BN_LIMB_BITS; power *= 2) {
        bn_mont_multiply_exact(m->r_squared, m->r_squared, m->r_squared, m);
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
    const bn_limb carry = bn_add_masked(sum, sum, product, bn_mask(1), 2 * limbs);
    bn_subtract_masked(result, sum + limbs, m->value, bn_mask(carry), limbs);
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
