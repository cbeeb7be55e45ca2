#include "script.h"

enum { NONCE_BYTES = 12 };

static void add(script *plan, uint8_t op, const uint8_t *in, uint64_t len, uint8_t *out) {
    if (len > 0) {
        plan->steps[plan->count++] = (step){op, in, out, len};
    }
}

static void add_without_data(script *plan, uint8_t op, uint8_t *out) {
    static const uint8_t nothing[RTL_BLOCK];
    add(plan, op, nothing, RTL_BLOCK, out);
}

void script_gcm(script *plan, uint8_t text_op, cb_task *task) {
    add_without_data(plan, RTL_GCM_START, NULL);
    if (task->iv_len == NONCE_BYTES) {
        add(plan, RTL_GCM_NONCE, task->iv, NONCE_BYTES, NULL);
    } else {
        add(plan, RTL_GCM_IV, task->iv, task->iv_len, NULL);
        add_without_data(plan, RTL_HASH_LENGTHS, NULL);
        add_without_data(plan, RTL_GCM_IV_END, NULL);
    }
    add_without_data(plan, RTL_GCM_MASK, NULL);
    add(plan, RTL_HASH, task->aad, task->aad_len, NULL);
    add(plan, text_op, task->in, task->len, task->out);
    add_without_data(plan, RTL_HASH_LENGTHS, NULL);
    add_without_data(plan, RTL_HASH_READ, task->tag);
}

void script_ghash(script *plan, uint8_t text_op, cb_task *task) {
    const raw_key *key = task->key;
    add(plan, RTL_HASH_KEY, key->bytes, RTL_BLOCK, NULL);
    add(plan, RTL_HASH_SET, task->iv, RTL_BLOCK, NULL);
    add(plan, text_op, task->in, task->len, NULL);
    add_without_data(plan, RTL_HASH_READ, task->out);
}

void script_cipher(script *plan, uint8_t text_op, cb_task *task) {
    add(plan, RTL_SET_IV, task->iv, task->iv_len, NULL);
    add(plan, text_op, task->in, task->len, task->out);
}

step script_take(script *plan) {
    step *rest = &plan->steps[plan->next];
    step first = *rest;
    if (rest->len <= RTL_BLOCK) {
        plan->next++;
        return first;
    }
    first.len = RTL_BLOCK;
    rest->len -= RTL_BLOCK;
    rest->in += RTL_BLOCK;
    if (rest->out) {
        rest->out += RTL_BLOCK;
    }
    return first;
}
