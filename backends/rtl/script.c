#include "script.h"

#include "driver.h"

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

static void write_gcm(script *plan, uint8_t text_op, cb_task *task) {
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

static void write_ghash(script *plan, cb_task *task) {
    const raw_key *key = task->key;
    add(plan, RTL_HASH_KEY, key->bytes, RTL_BLOCK, NULL);
    add(plan, RTL_HASH_SET, task->iv, RTL_BLOCK, NULL);
    add(plan, RTL_HASH, task->in, task->len, NULL);
    add_without_data(plan, RTL_HASH_READ, task->out);
}

static void write_cipher(script *plan, uint8_t text_op, cb_task *task) {
    add(plan, RTL_SET_IV, task->iv, task->iv_len, NULL);
    add(plan, text_op, task->in, task->len, task->out);
}

void script_write(script *plan, uint32_t algorithm, cb_task *task) {
    plan->count = plan->next = 0;
    switch (algorithm) {
    case CB_AES_ECB_ENC:
        write_cipher(plan, RTL_ECB_ENCRYPT, task);
        break;
    case CB_AES_ECB_DEC:
        write_cipher(plan, RTL_ECB_DECRYPT, task);
        break;
    case CB_AES_CBC_ENC:
        write_cipher(plan, RTL_CBC_ENCRYPT, task);
        break;
    case CB_AES_CBC_DEC:
        write_cipher(plan, RTL_CBC_DECRYPT, task);
        break;
    case CB_AES_CTR:
        write_cipher(plan, RTL_CTR, task);
        break;
    case CB_AES_GCM_ENC:
        write_gcm(plan, RTL_GCM_ENCRYPT, task);
        break;
    case CB_AES_GCM_DEC:
        write_gcm(plan, RTL_GCM_DECRYPT, task);
        break;
    case CB_GHASH:
        write_ghash(plan, task);
        break;
    default:
        task->status = CB_UNSUPPORTED;
    }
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
