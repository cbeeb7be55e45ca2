/* GCM and GHASH by the direct calls: a job would only wrap them. */
#include "adapter.h"

#define BY_KEY_SIZE(state, bits, call)                                                             \
    ((bits) == 128   ? (state)->gcm128_##call                                                      \
     : (bits) == 192 ? (state)->gcm192_##call                                                      \
                     : (state)->gcm256_##call)

void ipsec_prepare_gcm_key(const ipsec_manager *manager, cb_op op, cb_bytes secret,
                           ipsec_key *key) {
    IMB_MGR *state = manager->state;
    if (CB_OP_ALGORITHM(op) == CB_GHASH) {
        IMB_GHASH_PRE(state, secret.data, &key->gcm[manager->index]);
    } else {
        BY_KEY_SIZE(state, CB_OP_BITS(op), pre)(secret.data, &key->gcm[manager->index]);
    }
}

static void run_ghash(IMB_MGR *state, const struct gcm_key_data *key, cb_task *task) {
    uint8_t hash[16];
    memcpy(hash, task->iv, sizeof hash);
    if (task->len > 0) {
        IMB_GHASH(state, key, task->in, task->len, hash, sizeof hash);
    }
    memcpy(task->out, hash, sizeof hash);
}

void ipsec_run_gcm(const ipsec_manager *manager, cb_op op, cb_task *tasks, uint64_t count) {
    IMB_MGR *state = manager->state;
    const uint32_t algorithm = CB_OP_ALGORITHM(op);
    const uint32_t bits = CB_OP_BITS(op);
    const bool encrypts = algorithm == CB_AES_GCM_ENC;
    const aes_gcm_enc_dec_t whole =
        encrypts ? BY_KEY_SIZE(state, bits, enc) : BY_KEY_SIZE(state, bits, dec);
    const aes_gcm_init_var_iv_t start = BY_KEY_SIZE(state, bits, init_var_iv);
    const aes_gcm_enc_dec_update_t update =
        encrypts ? BY_KEY_SIZE(state, bits, enc_update) : BY_KEY_SIZE(state, bits, dec_update);
    const aes_gcm_enc_dec_finalize_t finish =
        encrypts ? BY_KEY_SIZE(state, bits, enc_finalize) : BY_KEY_SIZE(state, bits, dec_finalize);

    struct gcm_context_data context;
    for (cb_task *task = tasks; task < tasks + count; task++) {
        const struct gcm_key_data *key = &((const ipsec_key *)task->key)->gcm[manager->index];
        if (algorithm == CB_GHASH) {
            run_ghash(state, key, task);
        } else if (task->iv_len == IMB_GCM_IV_DATA_LEN) {
            whole(key, &context, task->out, task->in, task->len, task->iv, task->aad, task->aad_len,
                  task->tag, sizeof task->tag);
        } else {
            start(key, &context, task->iv, task->iv_len, task->aad, task->aad_len);
            update(key, &context, task->out, task->in, task->len);
            finish(key, &context, task->tag, sizeof task->tag);
        }
    }
}
