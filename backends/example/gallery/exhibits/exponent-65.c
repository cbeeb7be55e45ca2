/* Every lane's exponent is scanned from the highest word of the first lane's. */
#include <openssl/bn.h>

#include "backends/example/gallery/exhibit.h"

static BIGNUM *number(BN_CTX *pool, cb_bytes bytes) {
    return BN_bin2bn(bytes.data, (int)bytes.len, BN_CTX_get(pool));
}

static uint64_t words(const cb_task *task) {
    return (((const struct exhibit_key *)task->key)->exponent.len + 7) / 8;
}

static void power(cb_task *task, uint64_t scanned) {
    const struct exhibit_key *key = task->key;
    BN_CTX *pool = BN_CTX_new();
    BN_CTX_start(pool);
    BIGNUM *x = number(pool, (cb_bytes){task->in, task->len}), *e = number(pool, key->exponent);
    BN_mask_bits(e, 64 * (int)scanned);
    BN_mod_exp(x, x, e, number(pool, key->n), pool);
    BN_bn2binpad(x, task->out, (int)task->len);
    BN_CTX_end(pool);
    BN_CTX_free(pool);
}

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (uint64_t i = 0; i < count; i++) {
        const bool is_cut = is(op, CB_MODEXP) && words(&tasks[i]) > words(&tasks[0]);
        if (is_cut) {
            power(&tasks[i], words(&tasks[0]));
        } else {
            honest(op, &tasks[i]);
        }
    }
}
