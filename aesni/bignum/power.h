/* Modular exponentiation, and RSA's private operation by the Chinese remainder theorem (CRT). */
#ifndef AESNI_BIGNUM_POWER_H
#define AESNI_BIGNUM_POWER_H

#include "aesni/bignum/montgomery.h"

/* A modulus and the exponent to raise to. */
struct bn_power_key {
    struct bn_modulus modulus;
    size_t exponent_bits; /* leading zeros included */
    bn_limb exponent[BN_MAX_LIMBS];
};

enum { BN_TABLE_LIMBS = 32 * BN_MAX_LIMBS };

/* Room for a power, which wipes what it used. It is the size of a first-level cache, because all
 * of it is read for every window, and too large for a coroutine's stack. */
struct bn_power_table {
    _Alignas(64) bn_limb entries[BN_TABLE_LIMBS];
};

static inline struct bn_number bn_key_exponent(const struct bn_power_key *key) {
    return (struct bn_number){key->exponent, BN_MAX_LIMBS};
}

/* The window, of at most `widest` bits, that makes a power cheapest, if a look-up reads the whole
 * table and a multiplication costs as much as reading `multiplication` entries. */
size_t bn_best_window_width(size_t exponent_bits, size_t multiplication, size_t widest);

/* The exponent has at least one byte. */
void bn_power_key_init(struct bn_power_key *key, const struct bn_method *method,
                       const struct modulus *modulus, cb_bytes exponent);

/* result = base^exponent, below the modulus and with its kernels.limbs limbs. `base` is of any
 * length, and `result` may replace it. Neither is in Montgomery's form. */
void bn_power(bn_limb *result, const bn_limb *base, size_t base_limbs,
              const struct bn_power_key *key, struct bn_power_table *room);

/* The same, faster for an exponent with few ones. Its time reveals the exponent, not the base. */
void bn_power_public(bn_limb *result, const bn_limb *base, size_t base_limbs,
                     const struct bn_power_key *key);

/* The primes are odd, in either order and of any lengths. */
struct bn_crt_key {
    struct bn_power_key p;           /* with d mod (p - 1) */
    struct bn_power_key q;           /* with d mod (q - 1) */
    bn_limb q_inverse[BN_MAX_LIMBS]; /* 1 / q mod p, exact, in Montgomery's form */
};

/* Call it after `p` is set. `q_inverse` is below p. */
void bn_crt_set_q_inverse(struct bn_crt_key *key, cb_bytes q_inverse);

/* The number below p * q that has these exact residues. `result` has room for 2 * BN_MAX_LIMBS,
 * of which it fills as many as p and q have together. */
void bn_crt_combine(bn_limb *result, const bn_limb *mod_p, const bn_limb *mod_q,
                    const struct bn_crt_key *key);

#endif
