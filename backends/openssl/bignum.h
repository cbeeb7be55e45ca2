/* Bare RSA and modexp on BIGNUMs, for OpenSSL and for AWS-LC: the exponentiations of the library's
 * own RSA, without the blinding and the fault check that it puts around them. */
#ifndef BACKENDS_OPENSSL_BIGNUM_H
#define BACKENDS_OPENSSL_BIGNUM_H

#include "backends/rows.h"

/* Both libraries' headers declare these in the same way. */
typedef struct bignum_st BIGNUM;
typedef struct bignum_ctx BN_CTX;
typedef struct bn_mont_ctx_st BN_MONT_CTX;

typedef int bignum_modular_call(BIGNUM *result, const BIGNUM *a, const BIGNUM *b,
                                const BIGNUM *modulus, BN_CTX *pool);
typedef int bignum_power_call(BIGNUM *result, const BIGNUM *base, const BIGNUM *exponent,
                              const BIGNUM *modulus, BN_CTX *pool, const BN_MONT_CTX *montgomery);

/* The library's functions, with OpenSSL's names and order of arguments. */
typedef struct bignum_calls {
    BN_CTX *(*BN_CTX_new)(void);
    void (*BN_CTX_start)(BN_CTX *);
    BIGNUM *(*BN_CTX_get)(BN_CTX *);
    void (*BN_CTX_end)(BN_CTX *);
    void (*BN_CTX_free)(BN_CTX *);
    BN_MONT_CTX *(*BN_MONT_CTX_new)(void);
    int (*BN_MONT_CTX_set)(BN_MONT_CTX *, const BIGNUM *, BN_CTX *);
    void (*BN_MONT_CTX_free)(BN_MONT_CTX *);
    BIGNUM *(*BN_bin2bn)(const uint8_t *, int, BIGNUM *);
    int (*BN_bn2binpad)(const BIGNUM *, uint8_t *, int);
    void (*BN_set_flags)(BIGNUM *, int); /* NULL if the library has no flags */
    int (*BN_add)(BIGNUM *, const BIGNUM *, const BIGNUM *);
    int (*BN_mul)(BIGNUM *, const BIGNUM *, const BIGNUM *, BN_CTX *);
    int (*BN_nnmod)(BIGNUM *, const BIGNUM *, const BIGNUM *, BN_CTX *);
    int (*BN_to_montgomery)(BIGNUM *, const BIGNUM *, const BN_MONT_CTX *, BN_CTX *);
    int (*BN_mod_mul_montgomery)(BIGNUM *, const BIGNUM *, const BIGNUM *, const BN_MONT_CTX *,
                                 BN_CTX *);
    bignum_modular_call *BN_mod_sub, *BN_mod_exp;
    bignum_power_call *BN_mod_exp_mont, *BN_mod_exp_mont_consttime;
    int (*BN_mod_exp_mont_consttime_x2)(BIGNUM *, const BIGNUM *, const BIGNUM *, const BIGNUM *,
                                        const BN_MONT_CTX *, BIGNUM *, const BIGNUM *,
                                        const BIGNUM *, const BIGNUM *, const BN_MONT_CTX *,
                                        BN_CTX *);
} bignum_calls;

/* A row of either library fails with CB_DEVICE_ERROR alone. Its backend then takes the reason from
 * the library's error queue. */
static inline cb_status status_of(bool succeeded) {
    return succeeded ? CB_OK : CB_DEVICE_ERROR;
}

void bignum_add_rsa_rows(row_table *table, bignum_calls *bn);
void bignum_add_modexp_row(row_table *table, bignum_calls *bn);

#endif
