/* Section numbers are those of RFC 8017. */
#include "rsa.h"

/* 5.1.1, RSAEP: c = m^e mod n. */
void modular_power(const power_key *key, const uint8_t *in, size_t len, uint8_t *out) {
    bignum x;
    bignum_from_bytes(&x, in, len);
    bignum_mod_power(&x, &x, &key->exponent, &key->modulus);
    bignum_to_bytes(&x, out, len);
}

/* 5.1.2, RSADP, step 2b. Two powers of half the size cost a quarter as much as c^d mod n. */
void rsa_private(const rsa_private_key *key, const uint8_t *in, size_t len, uint8_t *out) {
    bignum c, m1, m2, m2_mod_p, h, m;
    bignum_from_bytes(&c, in, len);
    bignum_mod_power(&m1, &c, &key->dp, &key->p);
    bignum_mod_power(&m2, &c, &key->dq, &key->q);

    /* h = (m1 - m2) * qinv mod p. Taken as m1 + p - (m2 mod p), the difference is positive. */
    bignum_mod(&m2_mod_p, &m2, &key->p);
    bignum_add(&h, &m1, &key->p);
    bignum_subtract(&h, &h, &m2_mod_p);
    bignum_mod(&h, &h, &key->p);
    bignum_mod_multiply(&h, &h, &key->qinv, &key->p);

    /* m = m2 + q * h */
    bignum_multiply(&m, &key->q, &h);
    bignum_add(&m, &m, &m2);
    bignum_to_bytes(&m, out, len);
}
