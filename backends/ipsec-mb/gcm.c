/* GCM and GHASH by the direct calls: a job would only wrap them. */
#include "adapter.h"

#define BY_KEY_SIZE(state, bits, call)                                                             \
    ((bits) == 128   ? (state)->gcm128_##call                                                      \
     : (bits) == 192 ? (state)->gcm192_##call                                                      \
                     : (state)->gcm256_##call)

static const struct gcm_key_data *key_for(const ipsec_manager *manager, const cb_task *task) {
    return &((const ipsec_key *)task->key)->gcm[manager->index];
}

static cb_status prepare_ghash(const row_call *call, const cb_key_material *material, void *key) {
    const ipsec_instance *self = call->context;
    for (int i = 0; i < self->manager_count; i++) {
        IMB_GHASH_PRE(self->managers[i].state, material->secret.data, &((ipsec_key *)key)->gcm[i]);
    }
    return CB_OK;
}

static cb_status prepare_gcm(const row_call *call, const cb_key_material *material, void *key) {
    const ipsec_instance *self = call->context;
    for (int i = 0; i < self->manager_count; i++) {
        const aes_gcm_pre_t expand =
            BY_KEY_SIZE(self->managers[i].state, CB_OP_BITS(call->op), pre);
        expand(material->secret.data, &((ipsec_key *)key)->gcm[i]);
    }
    return CB_OK;
}

static bool run_ghash(ipsec_manager *manager, const row_call *call, cb_task *tasks,
                      uint32_t count) {
    (void)call;
    for (cb_task *task = tasks; task < tasks + count; task++) {
        uint8_t hash[16];
        memcpy(hash, task->iv, sizeof hash);
        if (task->len > 0) {
            IMB_GHASH(manager->state, key_for(manager, task), task->in, task->len, hash,
                      sizeof hash);
        }
        memcpy(task->out, hash, sizeof hash);
    }
    return true;
}

static bool run_gcm(ipsec_manager *manager, const row_call *call, cb_task *tasks, uint32_t count) {
    IMB_MGR *state = manager->state;
    const uint32_t bits = CB_OP_BITS(call->op);
    const bool encrypts = ((const ipsec_algorithm *)call->detail)->direction == IMB_DIR_ENCRYPT;
    const aes_gcm_enc_dec_t whole =
        encrypts ? BY_KEY_SIZE(state, bits, enc) : BY_KEY_SIZE(state, bits, dec);
    const aes_gcm_init_var_iv_t start = BY_KEY_SIZE(state, bits, init_var_iv);
    const aes_gcm_enc_dec_update_t update =
        encrypts ? BY_KEY_SIZE(state, bits, enc_update) : BY_KEY_SIZE(state, bits, dec_update);
    const aes_gcm_enc_dec_finalize_t finish =
        encrypts ? BY_KEY_SIZE(state, bits, enc_finalize) : BY_KEY_SIZE(state, bits, dec_finalize);

    struct gcm_context_data context;
    for (cb_task *task = tasks; task < tasks + count; task++) {
        const struct gcm_key_data *key = key_for(manager, task);
        if (task->iv_len == IMB_GCM_IV_DATA_LEN) {
            whole(key, &context, task->out, task->in, task->len, task->iv, task->aad, task->aad_len,
                  task->tag, sizeof task->tag);
        } else {
            start(key, &context, task->iv, task->iv_len, task->aad, task->aad_len);
            update(key, &context, task->out, task->in, task->len);
            finish(key, &context, task->tag, sizeof task->tag);
        }
    }
    return true;
}

void ipsec_add_gcm_rows(ipsec_instance *self) {
    static const key_type gcm_key = {sizeof(ipsec_key), .prepare = prepare_gcm};
    static const key_type ghash_key = {sizeof(ipsec_key), .prepare = prepare_ghash};
    static const ipsec_algorithm gcm_enc = {run_gcm, IMB_CIPHER_GCM, .direction = IMB_DIR_ENCRYPT};
    static const ipsec_algorithm gcm_dec = {run_gcm, IMB_CIPHER_GCM, .direction = IMB_DIR_DECRYPT};
    static const ipsec_algorithm ghash = {run_ghash, IMB_CIPHER_NULL, .direction = IMB_DIR_ENCRYPT};
    const uint32_t flags = CB_CAP_CONSTANT_TIME;
    const row rows[] = {
        {CB_CAP_AES(CB_AES_GCM_ENC, flags), &gcm_key, .detail = &gcm_enc},
        {CB_CAP_AES(CB_AES_GCM_DEC, flags), &gcm_key, .detail = &gcm_dec},
        {CB_CAP_HASH(CB_GHASH, flags), &ghash_key, .detail = &ghash},
    };
    rows_add(&self->table, self, rows, CB_COUNT(rows));
}
