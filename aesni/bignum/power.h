/* Modular exponentiation. */
#ifndef AESNI_BIGNUM_POWER_H
#define AESNI_BIGNUM_POWER_H

#include "aesni/bignum/montgomery.h"

/* A modulus and the exponent to raise to. */
struct bn_power_key {
    struct bn_modulus modulus;
    size_t exponent_bits; /* leading zeros included */
    bn_limb exponent[BN_MAX_LIMBS];
};

/* The modulus is odd and has no leading zero byte; the exponent has at least one byte. */
void bn_power_key_init(struct bn_power_key *key, const struct x86_features *allowed,
                       struct bn_bytes modulus, struct bn_bytes exponent);

/* result = base^exponent, below the modulus and with its kernels.limbs limbs. `base` is of any
 * length, and `result` may replace it. Neither is in Montgomery's form. */
void bn_power(bn_limb *result, const bn_limb *base, size_t base_limbs,
              const struct bn_power_key *key);

/* The same, faster for an exponent with few ones. Its time reveals the exponent, not the base. */
void bn_power_public(bn_limb *result, const bn_limb *base, size_t base_limbs,
                     const struct bn_power_key *key);

#endif
