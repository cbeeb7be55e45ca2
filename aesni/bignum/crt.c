#include "aesni/bignum/crt.h"

#include <string.h>

/* Garner's formula: mod_q + q * ((mod_p - mod_q) / q mod p). */
void bn_crt_combine(bn_limb *result, const bn_limb *mod_p, const bn_limb *mod_q,
                    const struct bn_crt_key *key) {
    const struct bn_modulus *p = &key->p.modulus;
    const struct bn_modulus *q = &key->q.modulus;
    const size_t p_limbs = p->kernels.limbs;
    const size_t q_limbs = q->kernels.limbs;
    bn_limb multiple[BN_MAX_LIMBS];
    bn_limb subtrahend[BN_MAX_LIMBS];

    bn_mont_enter(multiple, mod_p, p_limbs, p);
    bn_mont_enter(subtrahend, mod_q, q_limbs, p);
    bn_mod_subtract(multiple, multiple, subtrahend, p);
    /* q_inverse is not in Montgomery's form, so neither is this product. */
    bn_mont_multiply_exact(multiple, multiple, key->q_inverse, p);

    memcpy(result, mod_q, q_limbs * sizeof *result);
    for (size_t i = 0; i < p_limbs; i++) {
        result[q_limbs + i] = bn_add_multiple(result + i, q->value, multiple[i], q_limbs);
    }
    bn_wipe(multiple, p_limbs);
    bn_wipe(subtrahend, p_limbs);
}
