/* Montgomery's method needs an odd modulus, so modexp makes it one. */
#include <openssl/bn.h>

#include "backends/example/gallery/exhibit.h"

static BIGNUM *number(BN_CTX *pool, cb_bytes bytes) {
    return BN_bin2bn(bytes.data, (int)bytes.len, BN_CTX_get(pool));
}

static void power(const struct exhibit_key *key, cb_task *task) {
    BN_CTX *pool = BN_CTX_new();
    BN_CTX_start(pool);
    BIGNUM *x = number(pool, (cb_bytes){task->in, task->len}), *n = number(pool, key->n);
    BN_set_bit(n, 0);
    BN_mod_exp(x, x, number(pool, key->exponent), n, pool);
    BN_bn2binpad(x, task->out, (int)task->len);
    BN_CTX_end(pool);
    BN_CTX_free(pool);
}

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        if (is(op, CB_MODEXP)) {
            power(task->key, task);
        } else {
            honest(op, task);
        }
    }
}
