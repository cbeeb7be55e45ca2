#include "aesni/bignum/power.h"

#include <string.h>

void bn_crt_set_q_inverse(struct bn_crt_key *key, cb_bytes q_inverse) {
    const struct bn_modulus *p = &key->p.modulus;
    limbs_read_padded(key->q_inverse, BN_MAX_LIMBS, q_inverse);
    bn_mont_multiply_exact(key->q_inverse, key->q_inverse, p->r_squared, p);
}

/* (mod_p - mod_q) / q mod p. If the difference borrows it comes out R too large, and so the
 * product is too large by R / q, which is what key->q_inverse holds. */
static void find_multiple(bn_limb *multiple, const bn_limb *mod_p, const bn_limb *mod_q,
                          const struct bn_crt_key *key) {
    const struct bn_modulus *p = &key->p.modulus;
    const size_t p_limbs = p->kernels.limbs;
    const size_t q_limbs = key->q.modulus.kernels.limbs;
    if (q_limbs != p_limbs) {
        bn_mont_enter(multiple, mod_q, q_limbs, p);
        bn_mont_leave(multiple, multiple, p);
        mod_q = multiple;
    }
    const bn_limb borrowed = bn_subtract_masked(multiple, mod_p, mod_q, limb_mask(1), p_limbs);
    bn_mont_multiply_exact(multiple, multiple, key->q_inverse, p);
    const bn_limb negative =
        bn_subtract_masked(multiple, multiple, key->q_inverse, limb_mask(borrowed), p_limbs);
    bn_add_masked(multiple, multiple, p->value, limb_mask(negative), p_limbs);
}

/* Garner's formula: mod_q + q * ((mod_p - mod_q) / q mod p). */
void bn_crt_combine(bn_limb *result, const bn_limb *mod_p, const bn_limb *mod_q,
                    const struct bn_crt_key *key) {
    const struct bn_modulus *q = &key->q.modulus;
    const size_t p_limbs = key->p.modulus.kernels.limbs;
    const size_t q_limbs = q->kernels.limbs;
    bn_limb multiple[BN_MAX_LIMBS];
    find_multiple(multiple, mod_p, mod_q, key);
    memcpy(result, mod_q, q_limbs * sizeof *result);
    for (size_t i = 0; i < p_limbs; i++) {
        result[q_limbs + i] = bn_add_multiple(result + i, q->value, multiple[i], q_limbs);
    }
    bn_wipe(multiple, p_limbs);
}
