/* RSA's private operation by the Chinese remainder theorem. */
#ifndef AESNI_BIGNUM_CRT_H
#define AESNI_BIGNUM_CRT_H

#include "aesni/bignum/power.h"

/* The primes are odd, in either order and of any lengths. */
struct bn_crt_key {
    struct bn_power_key p;           /* with d mod (p - 1) */
    struct bn_power_key q;           /* with d mod (q - 1) */
    bn_limb q_inverse[BN_MAX_LIMBS]; /* 1 / q mod p, exact, in Montgomery's form */
};

/* Once `p` is set. The number is below p. */
void bn_crt_set_q_inverse(struct bn_crt_key *key, cb_bytes q_inverse);

/* The number below p * q that has these exact residues. `result` has room for 2 * BN_MAX_LIMBS,
 * of which it fills as many as p and q have together. */
void bn_crt_combine(bn_limb *result, const bn_limb *mod_p, const bn_limb *mod_q,
                    const struct bn_crt_key *key);

#endif
