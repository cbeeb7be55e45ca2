/* The software baseline of Kounavis et al., "Encrypting the Internet": AES and GHASH by table
 * lookup, in portable C. Addresses depend on secrets, so nothing here is constant-time. */
#include <cipherbed/backend.h>
#include <stdbool.h>
#include <stdlib.h>

#include "aes.h"
#include "ghash.h"

enum {
    CACHE_LINE = 64,
    GCM_COUNTER_BYTES = 4,
    GCM_CHUNK = 4096 /* hashed while it is still in the first-level cache */
};

typedef struct instance_tables {
    aes_tables encryption, decryption;
} instance_tables;

typedef struct gcm_key {
    ghash_key hash;
    aes_key cipher;
} gcm_key;

static const cb_capability capabilities[] = {
    CB_CAP_AES_UNAUTHENTICATED(0),
    CB_CAP_AES(CB_AES_GCM_ENC, 0),
    CB_CAP_AES(CB_AES_GCM_DEC, 0),
    CB_CAP_HASH(CB_GHASH, 0),
};

static void *allocate_lines(size_t size) {
    return aligned_alloc(CACHE_LINE, (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE);
}

static cb_status table_open(const cb_option *options, uint64_t option_count, cb_info *info,
                            void **instance, cb_error *error) {
    (void)options;
    (void)option_count;
    instance_tables *tables = allocate_lines(sizeof *tables);
    if (!tables) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for the AES tables");
    }
    aes_build_tables(&tables->encryption, &tables->decryption);
    *instance = tables;
    info->capabilities = capabilities;
    info->capability_count = CB_COUNT(capabilities);
    return CB_OK;
}

static bool is_gcm(uint32_t algorithm) {
    return algorithm == CB_AES_GCM_ENC || algorithm == CB_AES_GCM_DEC;
}

static size_t key_size(uint32_t algorithm) {
    if (algorithm == CB_GHASH) {
        return sizeof(ghash_key);
    }
    return is_gcm(algorithm) ? sizeof(gcm_key) : sizeof(aes_key);
}

static void gcm_set_key(gcm_key *key, const aes_tables *tables, cb_bytes secret) {
    uint8_t h[BLOCK] = {0};
    aes_expand_key(&key->cipher, tables, secret.data, (size_t)secret.len);
    aes_ecb_encrypt(&key->cipher, h, BLOCK, h);
    ghash_set_key(&key->hash, h);
    cb_wipe(h, sizeof h);
}

static cb_status table_prepare_key(void *instance, cb_op op, const cb_key_material *material,
                                   void **key, cb_error *error) {
    const instance_tables *tables = instance;
    const uint32_t algorithm = CB_OP_ALGORITHM(op);
    *key = allocate_lines(key_size(algorithm));
    if (!*key) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for a key");
    }
    if (algorithm == CB_GHASH) {
        ghash_set_key(*key, material->secret.data);
    } else if (is_gcm(algorithm)) {
        gcm_set_key(*key, &tables->encryption, material->secret);
    } else {
        aes_expand_key(*key, &tables->encryption, material->secret.data,
                       (size_t)material->secret.len);
        if (algorithm == CB_AES_ECB_DEC || algorithm == CB_AES_CBC_DEC) {
            aes_invert_key(*key, &tables->decryption);
        }
    }
    return CB_OK;
}

static void table_free_key(void *instance, cb_op op, void *key) {
    (void)instance;
    cb_wipe(key, key_size(CB_OP_ALGORITHM(op)));
    free(key);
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

static void run_task(uint32_t algorithm, cb_task *task) {
    const size_t len = (size_t)task->len;
    uint8_t running[BLOCK];
    switch (algorithm) {
    case CB_AES_ECB_ENC:
        aes_ecb_encrypt(task->key, task->in, len, task->out);
        break;
    case CB_AES_ECB_DEC:
        aes_ecb_decrypt(task->key, task->in, len, task->out);
        break;
    case CB_AES_CBC_ENC:
        aes_cbc_encrypt(task->key, task->iv, task->in, len, task->out);
        break;
    case CB_AES_CBC_DEC:
        aes_cbc_decrypt(task->key, task->iv, task->in, len, task->out);
        break;
    case CB_AES_CTR:
        memcpy(running, task->iv, BLOCK);
        aes_ctr(task->key, running, BLOCK, task->in, len, task->out);
        break;
    case CB_AES_GCM_ENC:
    case CB_AES_GCM_DEC:
        run_gcm(task, algorithm == CB_AES_GCM_DEC);
        break;
    case CB_GHASH:
        memcpy(running, task->iv, BLOCK);
        ghash_absorb(task->key, running, task->in, len);
        memcpy(task->out, running, BLOCK);
        break;
    default:
        task->status = CB_UNSUPPORTED;
    }
}

static cb_status table_run(void *instance, cb_work *work, cb_error *error) {
    (void)instance;
    (void)error;
    for (uint64_t i = 0; i < work->count; i++) {
        run_task(CB_OP_ALGORITHM(work->op), &work->tasks[i]);
    }
    return CB_OK;
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "table",
    .summary = "lookup-table AES and GHASH in portable C: the software baseline",
    .open = table_open,
    .close = free,
    .prepare_key = table_prepare_key,
    .free_key = table_free_key,
    .run = table_run,
};
