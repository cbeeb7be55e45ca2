/* The software baseline of Kounavis et al., "Encrypting the Internet": AES and GHASH by table
 * lookup, in portable C. Addresses depend on secrets, so nothing here is constant-time. */
#include "backends/rows.h"

#include "aes.h"
#include "ghash.h"

enum {
    CACHE_LINE = 64,
    GCM_COUNTER_BYTES = 4,
    GCM_CHUNK = 4096 /* hashed while it is still in the first-level cache */
};

typedef struct table_instance {
    row_table table;
    _Alignas(CACHE_LINE) aes_tables encryption, decryption;
} table_instance;

typedef struct gcm_key {
    ghash_key hash;
    aes_key cipher;
} gcm_key;

static cb_status prepare_aes(const row_call *call, const cb_key_material *material, void *key) {
    const table_instance *self = call->context;
    aes_expand_key(key, &self->encryption, material->secret.data, material->secret.len);
    return CB_OK;
}

static cb_status prepare_inverse(const row_call *call, const cb_key_material *material, void *key) {
    const table_instance *self = call->context;
    prepare_aes(call, material, key);
    aes_invert_key(key, &self->decryption);
    return CB_OK;
}

static cb_status prepare_gcm(const row_call *call, const cb_key_material *material,
                             void *prepared) {
    gcm_key *key = prepared;
    uint8_t h[BLOCK] = {0};
    prepare_aes(call, material, &key->cipher);
    aes_ecb_encrypt(&key->cipher, h, BLOCK, h);
    ghash_set_key(&key->hash, h);
    cb_wipe(h, sizeof h);
    return CB_OK;
}

static cb_status prepare_ghash(const row_call *call, const cb_key_material *material, void *key) {
    (void)call;
    ghash_set_key(key, material->secret.data);
    return CB_OK;
}

static void absorb_lengths(const ghash_key *key, uint8_t state[BLOCK], uint64_t first,
                           uint64_t second) {
    uint8_t bits[BLOCK];
    store_be64(bits, 8 * first);
    store_be64(bits + 8, 8 * second);
    ghash_absorb(key, state, bits, BLOCK);
}

static void run_gcm(cb_task *task, bool decrypt) {
    const gcm_key *key = task->key;
    uint8_t counter[BLOCK] = {0};
    if (task->iv_len == BLOCK - GCM_COUNTER_BYTES) {
        memcpy(counter, task->iv, BLOCK - GCM_COUNTER_BYTES);
        counter[BLOCK - 1] = 1;
    } else {
        ghash_absorb(&key->hash, counter, task->iv, (size_t)task->iv_len);
        absorb_lengths(&key->hash, counter, 0, task->iv_len);
    }
    uint8_t mask[BLOCK] = {0};
    aes_ctr(&key->cipher, counter, GCM_COUNTER_BYTES, mask, BLOCK, mask);

    uint8_t hash[BLOCK] = {0};
    ghash_absorb(&key->hash, hash, task->aad, (size_t)task->aad_len);
    for (size_t at = 0; at < task->len; at += GCM_CHUNK) {
        const size_t len = task->len - at < GCM_CHUNK ? (size_t)task->len - at : GCM_CHUNK;
        if (decrypt) {
            ghash_absorb(&key->hash, hash, task->in + at, len);
        }
        aes_ctr(&key->cipher, counter, GCM_COUNTER_BYTES, task->in + at, len, task->out + at);
        if (!decrypt) {
            ghash_absorb(&key->hash, hash, task->out + at, len);
        }
    }
    absorb_lengths(&key->hash, hash, task->aad_len, task->len);
    for (size_t i = 0; i < BLOCK; i++) {
        task->tag[i] = hash[i] ^ mask[i];
    }
}

static void run_gcm_encrypt(cb_task *task) {
    run_gcm(task, false);
}

static void run_gcm_decrypt(cb_task *task) {
    run_gcm(task, true);
}

static void run_ecb_encrypt(cb_task *task) {
    aes_ecb_encrypt(task->key, task->in, task->len, task->out);
}

static void run_ecb_decrypt(cb_task *task) {
    aes_ecb_decrypt(task->key, task->in, task->len, task->out);
}

static void run_cbc_encrypt(cb_task *task) {
    aes_cbc_encrypt(task->key, task->iv, task->in, task->len, task->out);
}

static void run_cbc_decrypt(cb_task *task) {
    aes_cbc_decrypt(task->key, task->iv, task->in, task->len, task->out);
}

static void run_ctr(cb_task *task) {
    uint8_t counter[BLOCK];
    memcpy(counter, task->iv, BLOCK);
    aes_ctr(task->key, counter, BLOCK, task->in, task->len, task->out);
}

static void run_ghash(cb_task *task) {
    uint8_t hash[BLOCK];
    memcpy(hash, task->iv, BLOCK);
    ghash_absorb(task->key, hash, task->in, task->len);
    memcpy(task->out, hash, BLOCK);
}

static const key_type forward = {sizeof(aes_key), .prepare = prepare_aes};
static const key_type inverse = {sizeof(aes_key), .prepare = prepare_inverse};
static const key_type gcm = {sizeof(gcm_key), .prepare = prepare_gcm};
static const key_type ghash = {sizeof(ghash_key), .prepare = prepare_ghash};

static const row rows[] = {
    {CB_CAP_AES(CB_AES_ECB_ENC, 0), &forward, .run_task = run_ecb_encrypt},
    {CB_CAP_AES(CB_AES_ECB_DEC, 0), &inverse, .run_task = run_ecb_decrypt},
    {CB_CAP_AES(CB_AES_CBC_ENC, 0), &forward, .run_task = run_cbc_encrypt},
    {CB_CAP_AES(CB_AES_CBC_DEC, 0), &inverse, .run_task = run_cbc_decrypt},
    {CB_CAP_AES(CB_AES_CTR, 0), &forward, .run_task = run_ctr},
    {CB_CAP_AES(CB_AES_GCM_ENC, 0), &gcm, .run_task = run_gcm_encrypt},
    {CB_CAP_AES(CB_AES_GCM_DEC, 0), &gcm, .run_task = run_gcm_decrypt},
    {CB_CAP_HASH(CB_GHASH, 0), &ghash, .run_task = run_ghash},
};

static cb_status table_open(const cb_option *options, uint64_t option_count, cb_info *info,
                            void **instance, cb_error *error) {
    (void)options, (void)option_count;
    table_instance *self = aligned_alloc(CACHE_LINE, sizeof *self);
    if (!self) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for the AES tables");
    }
    memset(self, 0, sizeof *self);
    aes_build_tables(&self->encryption, &self->decryption);
    rows_add(&self->table, self, rows, CB_COUNT(rows));
    rows_declare(&self->table, info);
    *instance = self;
    return CB_OK;
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "table",
    .summary = "lookup-table AES and GHASH in portable C: the software baseline",
    .open = table_open,
    .close = free,
    ROW_CALLS,
};
