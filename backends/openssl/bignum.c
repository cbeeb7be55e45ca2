/* Bare RSA and modexp on BIGNUMs: the exponentiations of OpenSSL's own RSA, without the blinding
 * and the fault check that it puts around them. */
#include "adapter.h"

#include <openssl/bn.h>
#include <stdlib.h>

typedef struct power {
    BIGNUM *modulus, *exponent;
    BN_MONT_CTX *montgomery; /* NULL for an even modulus */
    BIGNUM *base, *result;
} power;

typedef struct bignum_key {
    BN_CTX *pool; /* owns every BIGNUM here, and wipes them when freed */
    power whole;  /* modulo n */
    power p, q;
    BIGNUM *qinv; /* in Montgomery form */
} bignum_key;

static BIGNUM *new_number(BN_CTX *pool, cb_bytes bytes) {
    BIGNUM *number = BN_CTX_get(pool);
    return number ? BN_bin2bn(bytes.data, (int)bytes.len, number) : NULL;
}

static bool set_power(BN_CTX *pool, power *to, cb_bytes modulus, cb_bytes exponent, int flags) {
    to->modulus = new_number(pool, modulus);
    to->exponent = new_number(pool, exponent);
    to->base = BN_CTX_get(pool);
    to->result = BN_CTX_get(pool);
    if (!to->modulus || !to->exponent || !to->base || !to->result) {
        return false;
    }
    if (!BN_is_odd(to->modulus)) {
        return true;
    }
    BN_set_flags(to->modulus, flags);
    BN_set_flags(to->exponent, flags);
    to->montgomery = BN_MONT_CTX_new();
    return to->montgomery && BN_MONT_CTX_set(to->montgomery, to->modulus, pool);
}

static bool set_primes(bignum_key *key, const cb_key_material *material) {
    key->qinv = new_number(key->pool, material->qinv);
    return key->qinv &&
           set_power(key->pool, &key->p, material->p, material->dp, BN_FLG_CONSTTIME) &&
           set_power(key->pool, &key->q, material->q, material->dq, BN_FLG_CONSTTIME) &&
           BN_to_montgomery(key->qinv, key->qinv, key->p.montgomery, key->pool);
}

static cb_status prepare(OSSL_LIB_CTX *library, cb_op op, const cb_key_material *material,
                         void **prepared, cb_error *error) {
    bignum_key *key = *prepared = calloc(1, sizeof *key);
    if (!key) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for an OpenSSL key");
    }
    key->pool = BN_CTX_new_ex(library);
    if (!key->pool) {
        return CB_DEVICE_ERROR;
    }
    BN_CTX_start(key->pool);
    const uint32_t algorithm = CB_OP_ALGORITHM(op);
    const cb_bytes exponent = algorithm == CB_MODEXP ? material->d : material->e;
    const bool set = set_power(key->pool, &key->whole, material->n, exponent, 0) &&
                     (algorithm != CB_RSA_PRIVATE || set_primes(key, material));
    return set ? CB_OK : CB_DEVICE_ERROR;
}

static void release(void *prepared) {
    bignum_key *key = prepared;
    BN_MONT_CTX_free(key->whole.montgomery);
    BN_MONT_CTX_free(key->p.montgomery);
    BN_MONT_CTX_free(key->q.montgomery);
    BN_CTX_end(key->pool);
    BN_CTX_free(key->pool);
    free(key);
}

/* The paired call runs both halves at once on a CPU with AVX-512 IFMA. Then Garner's formula. */
static bool raise_by_crt(const bignum_key *key) {
    const power *p = &key->p;
    const power *q = &key->q;
    BIGNUM *result = key->whole.result;
    return BN_nnmod(p->base, key->whole.base, p->modulus, key->pool) &&
           BN_nnmod(q->base, key->whole.base, q->modulus, key->pool) &&
           BN_mod_exp_mont_consttime_x2(p->result, p->base, p->exponent, p->modulus, p->montgomery,
                                        q->result, q->base, q->exponent, q->modulus, q->montgomery,
                                        key->pool) &&
           BN_mod_sub(p->base, p->result, q->result, p->modulus, key->pool) &&
           BN_mod_mul_montgomery(p->result, p->base, key->qinv, p->montgomery, key->pool) &&
           BN_mul(result, p->result, q->modulus, key->pool) && BN_add(result, result, q->result);
}

static bool raise_base(const bignum_key *key, uint32_t algorithm) {
    const power *n = &key->whole;
    if (algorithm == CB_RSA_PRIVATE) {
        return raise_by_crt(key);
    }
    if (!n->montgomery) {
        return BN_mod_exp(n->result, n->base, n->exponent, n->modulus, key->pool);
    }
    return (algorithm == CB_MODEXP ? BN_mod_exp_mont_consttime : BN_mod_exp_mont)(
        n->result, n->base, n->exponent, n->modulus, key->pool, n->montgomery);
}

static bool run(cb_op op, cb_task *task) {
    const bignum_key *key = task->key;
    const int out_len = (int)(CB_OP_BITS(op) + 7) / 8;
    return BN_bin2bn(task->in, (int)task->len, key->whole.base) &&
           raise_base(key, CB_OP_ALGORITHM(op)) &&
           BN_bn2binpad(key->whole.result, task->out, out_len) == out_len;
}

const openssl_driver openssl_bignum = {prepare, release, run};
