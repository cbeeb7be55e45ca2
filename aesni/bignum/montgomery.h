/* Arithmetic modulo an odd number m, in Montgomery's form: x is held as x * R mod m.
 *
 * Numbers have the modulus's kernels.limbs limbs. Most are only kept below R, which spares a
 * comparison in every step (Gueron, "Efficient Software Implementations of Modular
 * Exponentiation"). Those that are also below m are called exact. Results may replace operands. */
#ifndef AESNI_BIGNUM_MONTGOMERY_H
#define AESNI_BIGNUM_MONTGOMERY_H

#include "aesni/bignum/kernels.h"
#include "bignum/modulus.h"

struct bn_modulus {
    struct bn_kernels kernels;
    bn_limb inverse; /* -1 / m mod 2^64 */
    bn_limb value[BN_MAX_LIMBS];
    bn_limb one[BN_MAX_LIMBS];           /* R mod m, exact */
    bn_limb r_squared[BN_MAX_LIMBS];     /* exact */
    bn_limb whole_inverse[BN_MAX_LIMBS]; /* -1 / m mod R, for BN_ONE_STEP only */
};

/* Room for a product. It is left holding secrets, for its owner to wipe. */
struct bn_scratch {
    _Alignas(64) bn_limb product[2 * BN_MAX_LIMBS];
};

void bn_modulus_init(struct bn_modulus *m, const struct bn_method *method,
                     const struct modulus *portable);

void bn_mont_reduce_in_one_step(bn_limb *result, const bn_limb *product,
                                const struct bn_modulus *m);

/* Reduces the product in `scratch`, as a bn_reduce_fn does. */
static inline void bn_mont_reduce(bn_limb *result, const struct bn_modulus *m,
                                  struct bn_scratch *scratch) {
    if (m->kernels.reduce) {
        m->kernels.reduce(result, scratch->product, m->value, m->kernels.limbs, m->inverse);
    } else {
        bn_mont_reduce_in_one_step(result, scratch->product, m);
    }
}

static inline void bn_mont_multiply(bn_limb *result, const bn_limb *a, const bn_limb *b,
                                    const struct bn_modulus *m, struct bn_scratch *scratch) {
    m->kernels.multiply(scratch->product, a, b, m->kernels.limbs);
    bn_mont_reduce(result, m, scratch);
}

static inline void bn_mont_square(bn_limb *result, const bn_limb *a, const struct bn_modulus *m,
                                  struct bn_scratch *scratch) {
    m->kernels.square(scratch->product, a, m->kernels.limbs);
    bn_mont_reduce(result, m, scratch);
}

static inline void bn_scratch_wipe(struct bn_scratch *scratch, const struct bn_modulus *m) {
    bn_wipe(scratch->product, 2 * m->kernels.limbs);
}

/* An exact product, given that `b` is exact. */
void bn_mont_multiply_exact(bn_limb *result, const bn_limb *a, const bn_limb *b,
                            const struct bn_modulus *m);

/* Into Montgomery's form, exact, from a number of any length that `result` does not overlap. */
void bn_mont_enter(bn_limb *result, const bn_limb *a, size_t a_limbs, const struct bn_modulus *m);

/* Out of Montgomery's form, exact. */
void bn_mont_leave(bn_limb *result, const bn_limb *a, const struct bn_modulus *m);

#endif
