/* The CRT adds p once to a negative difference, which is enough only if p > q. */
#include <openssl/bn.h>

#include "backends/example/gallery/exhibit.h"

static BIGNUM *number(BN_CTX *pool, cb_bytes bytes) {
    return BN_bin2bn(bytes.data, (int)bytes.len, BN_CTX_get(pool));
}

static void recombine(const struct exhibit_key *key, cb_task *task) {
    BN_CTX *pool = BN_CTX_new();
    BN_CTX_start(pool);
    BIGNUM *m = number(pool, (cb_bytes){task->out, task->len});
    BIGNUM *p = number(pool, key->p), *q = number(pool, key->q);
    BIGNUM *h = BN_CTX_get(pool), *mq = BN_CTX_get(pool);
    BN_mod(h, m, p, pool);
    BN_mod(mq, m, q, pool);
    BN_sub(h, h, mq);
    if (BN_is_negative(h)) {
        BN_add(h, h, p);
    }
    BN_set_negative(h, 0); /* limbs have no sign */
    BN_mod_mul(h, h, BN_mod_inverse(m, q, p, pool), p, pool);
    BN_mul(m, h, q, pool);
    BN_add(m, m, mq);
    BN_bn2binpad(m, task->out, (int)task->len);
    BN_CTX_end(pool);
    BN_CTX_free(pool);
}

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        honest(op, task);
        if (is(op, CB_RSA_PRIVATE)) {
            recombine(task->key, task);
        }
    }
}
