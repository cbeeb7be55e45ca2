#include "bignum.h"

#define SECRET 0x04 /* OpenSSL's BN_FLG_CONSTTIME */

typedef struct power {
    BIGNUM *modulus, *exponent;
    BN_MONT_CTX *montgomery; /* NULL for an even modulus */
    BIGNUM *base, *result;
} power;

typedef struct bignum_key {
    BN_CTX *pool; /* owns every BIGNUM here, and wipes them when freed */
    power whole;  /* modulo n */
    power twin;   /* modexp: the same with another base and result, as a pair may share a key */
    power p, q;
    BIGNUM *qinv; /* in Montgomery form */
} bignum_key;

static BIGNUM *new_number(const bignum_calls *bn, BN_CTX *pool, cb_bytes bytes) {
    BIGNUM *number = bn->BN_CTX_get(pool);
    return number ? bn->BN_bin2bn(bytes.data, (int)bytes.len, number) : NULL;
}

static bool add_operands(const bignum_calls *bn, BN_CTX *pool, power *to) {
    to->base = bn->BN_CTX_get(pool);
    to->result = bn->BN_CTX_get(pool);
    return to->base && to->result;
}

static bool set_power(const bignum_calls *bn, BN_CTX *pool, power *to, cb_bytes modulus,
                      cb_bytes exponent, int flags) {
    to->modulus = new_number(bn, pool, modulus);
    to->exponent = new_number(bn, pool, exponent);
    if (!to->modulus || !to->exponent || !add_operands(bn, pool, to)) {
        return false;
    }
    if (modulus.data[modulus.len - 1] % 2 == 0) {
        return true;
    }
    if (bn->BN_set_flags) {
        bn->BN_set_flags(to->modulus, flags);
        bn->BN_set_flags(to->exponent, flags);
    }
    to->montgomery = bn->BN_MONT_CTX_new();
    return to->montgomery && bn->BN_MONT_CTX_set(to->montgomery, to->modulus, pool);
}

static bool start_key(const bignum_calls *bn, bignum_key *key, cb_bytes n, cb_bytes exponent) {
    key->pool = bn->BN_CTX_new();
    if (!key->pool) {
        return false;
    }
    bn->BN_CTX_start(key->pool);
    return set_power(bn, key->pool, &key->whole, n, exponent, 0);
}

static cb_status prepare_public(const row_call *call, const cb_key_material *material, void *key) {
    return status_of(start_key(call->context, key, material->n, material->e));
}

static cb_status prepare_private(const row_call *call, const cb_key_material *material,
                                 void *prepared) {
    const bignum_calls *bn = call->context;
    bignum_key *key = prepared;
    if (!start_key(bn, key, material->n, material->e)) {
        return CB_DEVICE_ERROR;
    }
    key->qinv = new_number(bn, key->pool, material->qinv);
    return status_of(key->qinv &&
                     set_power(bn, key->pool, &key->p, material->p, material->dp, SECRET) &&
                     set_power(bn, key->pool, &key->q, material->q, material->dq, SECRET) &&
                     bn->BN_to_montgomery(key->qinv, key->qinv, key->p.montgomery, key->pool));
}

static cb_status prepare_modexp(const row_call *call, const cb_key_material *material,
                                void *prepared) {
    bignum_key *key = prepared;
    const bool started = start_key(call->context, key, material->n, material->d);
    key->twin = key->whole;
    return status_of(started && add_operands(call->context, key->pool, &key->twin));
}

static void release(const row_call *call, void *prepared) {
    const bignum_calls *bn = call->context;
    bignum_key *key = prepared;
    bn->BN_MONT_CTX_free(key->whole.montgomery);
    bn->BN_MONT_CTX_free(key->p.montgomery);
    bn->BN_MONT_CTX_free(key->q.montgomery);
    if (key->pool) {
        bn->BN_CTX_end(key->pool);
        bn->BN_CTX_free(key->pool);
    }
}

/* On a CPU with AVX-512 IFMA the library runs the two at once, if their size suits it. */
static bool raise_pair(const bignum_calls *bn, const power *a, const power *b, BN_CTX *pool) {
    return bn->BN_mod_exp_mont_consttime_x2(a->result, a->base, a->exponent, a->modulus,
                                            a->montgomery, b->result, b->base, b->exponent,
                                            b->modulus, b->montgomery, pool);
}

/* The two halves, and then Garner's formula. */
static bool raise_by_crt(const bignum_calls *bn, const bignum_key *key) {
    const power *p = &key->p;
    const power *q = &key->q;
    BIGNUM *result = key->whole.result;
    return bn->BN_nnmod(p->base, key->whole.base, p->modulus, key->pool) &&
           bn->BN_nnmod(q->base, key->whole.base, q->modulus, key->pool) &&
           raise_pair(bn, p, q, key->pool) &&
           bn->BN_mod_sub(p->base, p->result, q->result, p->modulus, key->pool) &&
           bn->BN_mod_mul_montgomery(p->result, p->base, key->qinv, p->montgomery, key->pool) &&
           bn->BN_mul(result, p->result, q->modulus, key->pool) &&
           bn->BN_add(result, result, q->result);
}

static bool read_base(const bignum_calls *bn, const power *to, const cb_task *task) {
    return bn->BN_bin2bn(task->in, (int)task->len, to->base);
}

static bool write_result(const bignum_calls *bn, const power *from, const cb_task *task) {
    return bn->BN_bn2binpad(from->result, task->out, (int)task->len) == (int)task->len;
}

static cb_status run_private(const row_call *call, cb_task *task) {
    const bignum_calls *bn = call->context;
    const bignum_key *key = task->key;
    return status_of(read_base(bn, &key->whole, task) && raise_by_crt(bn, key) &&
                     write_result(bn, &key->whole, task));
}

/* `raise` is for an odd modulus. */
static bool run_alone(const bignum_calls *bn, bignum_power_call *raise, const cb_task *task) {
    const bignum_key *key = task->key;
    const power *n = &key->whole;
    return read_base(bn, n, task) &&
           (n->montgomery
                ? raise(n->result, n->base, n->exponent, n->modulus, key->pool, n->montgomery)
                : bn->BN_mod_exp(n->result, n->base, n->exponent, n->modulus, key->pool)) &&
           write_result(bn, n, task);
}

static cb_status run_public(const row_call *call, cb_task *task) {
    const bignum_calls *bn = call->context;
    return status_of(run_alone(bn, bn->BN_mod_exp_mont, task));
}

static bool run_pair(const bignum_calls *bn, const cb_task *first, const cb_task *second) {
    const bignum_key *a = first->key;
    const bignum_key *b = second->key;
    return read_base(bn, &a->whole, first) && read_base(bn, &b->twin, second) &&
           raise_pair(bn, &a->whole, &b->twin, a->pool) && write_result(bn, &a->whole, first) &&
           write_result(bn, &b->twin, second);
}

static cb_status run_modexp(const row_call *call, cb_work *work) {
    const bignum_calls *bn = call->context;
    const cb_task *unpaired = NULL;
    bool succeeded = true;
    for (const cb_task *task = work->tasks; succeeded && task < work->tasks + work->count; task++) {
        const bignum_key *key = task->key;
        if (!key->whole.montgomery) {
            succeeded = run_alone(bn, bn->BN_mod_exp_mont_consttime, task);
        } else if (unpaired) {
            succeeded = run_pair(bn, unpaired, task);
            unpaired = NULL;
        } else {
            unpaired = task;
        }
    }
    return status_of(succeeded &&
                     (!unpaired || run_alone(bn, bn->BN_mod_exp_mont_consttime, unpaired)));
}

/* BIGNUMs drop their leading zero words, so none of these rows is strictly constant-time. */
void bignum_add_rsa_rows(row_table *table, bignum_calls *bn) {
    static const key_type private_key = {sizeof(bignum_key), prepare_private, release};
    static const key_type public_key = {sizeof(bignum_key), prepare_public, release};
    static const row rows[] = {
        {CB_CAP_RSA(CB_RSA_PRIVATE, 0), &private_key, .try_task = run_private},
        {CB_CAP_RSA(CB_RSA_PUBLIC, 0), &public_key, .try_task = run_public},
    };
    rows_add(table, bn, rows, CB_COUNT(rows));
}

void bignum_add_modexp_row(row_table *table, bignum_calls *bn) {
    static const key_type key = {sizeof(bignum_key), prepare_modexp, release};
    rows_add(table, bn, &(row){CB_CAP_MODEXP(0), &key, .run = run_modexp}, 1);
}
