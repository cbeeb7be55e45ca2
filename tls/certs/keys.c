#include "tls/certs/keys.h"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/param_build.h>
#include <stdlib.h>

#include "harness/util/terminal.h"

const unsigned public_exponents[MAX_KEYS] = {3,  5,  7,  11, 13, 17, 19, 23,
                                             29, 31, 37, 41, 43, 47, 53, 59};

void must(bool succeeded) {
    if (!succeeded) {
        const char *reason = ERR_reason_error_string(ERR_peek_last_error());
        exit(complain("OpenSSL failed: %s", reason ? reason : "it gave no reason"));
    }
}

static BIGNUM *new_secret(BN_CTX *pool) {
    BIGNUM *number = BN_CTX_get(pool);
    must(number != NULL);
    BN_set_flags(number, BN_FLG_CONSTTIME);
    return number;
}

/* A prime p suits if no exponent divides p - 1, so that each has an inverse. Candidates are drawn
 * independently, so all such primes are equally likely. The top two bits are set, so that the
 * product of two primes has its full length. */
static BIGNUM *find_prime(int bits, size_t exponents, BN_CTX *pool) {
    BIGNUM *candidate = new_secret(pool);
    for (;;) {
        must(BN_priv_rand(candidate, bits, BN_RAND_TOP_TWO, BN_RAND_BOTTOM_ODD));
        size_t suited = 0;
        while (suited < exponents && BN_mod_word(candidate, public_exponents[suited]) > 1) {
            suited++;
        }
        const int verdict = suited == exponents ? BN_check_prime(candidate, pool, NULL) : 0;
        must(verdict >= 0);
        if (verdict) {
            return candidate;
        }
    }
}

static EVP_PKEY *assemble(const BIGNUM *p, const BIGNUM *q, unsigned exponent, BN_CTX *pool) {
    BN_CTX_start(pool);
    BIGNUM *n = new_secret(pool), *e = new_secret(pool), *d = new_secret(pool);
    BIGNUM *dp = new_secret(pool), *dq = new_secret(pool), *q_inverse = new_secret(pool);
    BIGNUM *p_less_1 = new_secret(pool), *q_less_1 = new_secret(pool);
    BIGNUM *common = new_secret(pool), *phi = new_secret(pool), *lambda = new_secret(pool);
    must(BN_mul(n, p, q, pool) && BN_set_word(e, exponent) && BN_sub(p_less_1, p, BN_value_one()) &&
         BN_sub(q_less_1, q, BN_value_one()) && BN_mul(phi, p_less_1, q_less_1, pool) &&
         BN_gcd(common, p_less_1, q_less_1, pool) && BN_div(lambda, NULL, phi, common, pool) &&
         BN_mod_inverse(d, e, lambda, pool) && BN_mod(dp, d, p_less_1, pool) &&
         BN_mod(dq, d, q_less_1, pool) && BN_mod_inverse(q_inverse, q, p, pool));

    const struct {
        const char *name;
        const BIGNUM *value;
    } fields[] = {
        {OSSL_PKEY_PARAM_RSA_N, n},          {OSSL_PKEY_PARAM_RSA_E, e},
        {OSSL_PKEY_PARAM_RSA_D, d},          {OSSL_PKEY_PARAM_RSA_FACTOR1, p},
        {OSSL_PKEY_PARAM_RSA_FACTOR2, q},    {OSSL_PKEY_PARAM_RSA_EXPONENT1, dp},
        {OSSL_PKEY_PARAM_RSA_EXPONENT2, dq}, {OSSL_PKEY_PARAM_RSA_COEFFICIENT1, q_inverse}};
    OSSL_PARAM_BLD *builder = OSSL_PARAM_BLD_new();
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        must(builder && OSSL_PARAM_BLD_push_BN(builder, fields[i].name, fields[i].value));
    }
    OSSL_PARAM *parameters = OSSL_PARAM_BLD_to_param(builder);
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, "RSA", NULL);
    EVP_PKEY *key = NULL;
    must(parameters && context && EVP_PKEY_fromdata_init(context) > 0 &&
         EVP_PKEY_fromdata(context, &key, EVP_PKEY_KEYPAIR, parameters) > 0);
    EVP_PKEY_CTX_free(context);
    OSSL_PARAM_free(parameters);
    OSSL_PARAM_BLD_free(builder);
    BN_CTX_end(pool);
    return key;
}

void make_keys(EVP_PKEY *keys[], size_t count, int bits) {
    BN_CTX *pool = BN_CTX_secure_new();
    must(pool != NULL);
    BN_CTX_start(pool);
    const BIGNUM *p = find_prime((bits + 1) / 2, count, pool);
    const BIGNUM *q = find_prime(bits / 2, count, pool);
    for (size_t i = 0; i < count; i++) {
        keys[i] = assemble(p, q, public_exponents[i], pool);
    }
    BN_CTX_end(pool);
    BN_CTX_free(pool);
}
