#include "backends/aesni/rsa.h"

#include "aesni/bignum/crt.h"

#include <stdlib.h>

_Static_assert(BN_MAX_BYTES >= CB_MAX_NUMBER_BYTES, "the kernels must hold any valid number");

union rsa_key {
    struct bn_crt_key crt;     /* RSA private */
    struct bn_power_key power; /* RSA public and modexp */
};

static struct bn_bytes number(cb_bytes bytes) {
    return (struct bn_bytes){bytes.data, bytes.len};
}

cb_status aesni_rsa_prepare(const struct x86_features *allowed, cb_op op,
                            const cb_key_material *material, void **key, cb_error *error) {
    if (material->n.data[material->n.len - 1] % 2 == 0) {
        return cb_fail(error, CB_UNSUPPORTED, "aesni needs an odd modulus");
    }
    union rsa_key *prepared = malloc(sizeof *prepared);
    if (!prepared) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for a key");
    }
    if (CB_OP_ALGORITHM(op) == CB_RSA_PRIVATE) {
        bn_power_key_init(&prepared->crt.p, allowed, number(material->p), number(material->dp));
        bn_power_key_init(&prepared->crt.q, allowed, number(material->q), number(material->dq));
        bn_from_bytes(prepared->crt.q_inverse, BN_MAX_LIMBS, number(material->qinv));
    } else {
        const cb_bytes exponent = CB_OP_ALGORITHM(op) == CB_RSA_PUBLIC ? material->e : material->d;
        bn_power_key_init(&prepared->power, allowed, number(material->n), number(exponent));
    }
    *key = prepared;
    return CB_OK;
}

void aesni_rsa_free(void *key) {
    if (key) {
        cb_wipe(key, sizeof(union rsa_key));
        free(key);
    }
}

cb_status aesni_rsa_run(const struct x86_features *allowed, cb_work *work, cb_error *error) {
    (void)allowed; /* each key holds its kernels */
    (void)error;
    _Alignas(64) bn_limb value[2 * BN_MAX_LIMBS];
    for (uint64_t i = 0; i < work->count; i++) {
        const cb_task *task = &work->tasks[i];
        const union rsa_key *key = task->key;
        const size_t limbs = bn_limbs_for_bytes(task->len);
        bn_from_bytes(value, limbs, (struct bn_bytes){task->in, task->len});
        switch (CB_OP_ALGORITHM(work->op)) {
        case CB_RSA_PRIVATE:
            bn_crt_power(value, value, limbs, &key->crt);
            break;
        case CB_RSA_PUBLIC:
            bn_power_public(value, value, limbs, &key->power);
            break;
        default:
            bn_power(value, value, limbs, &key->power);
            break;
        }
        bn_to_bytes(task->out, task->len, value);
    }
    bn_wipe(value, CB_COUNT(value));
    return CB_OK;
}
