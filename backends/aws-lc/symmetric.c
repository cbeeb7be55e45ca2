#include "symmetric.h"

#include <openssl/aead.h>
#include <openssl/aes.h>
#include <openssl/cipher.h>
#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/mem.h>
#include <openssl/sha.h>

#define FULL_TAG_BYTES 16

/* A context takes tags of one length, so the secret is kept to make another. */
typedef struct gcm_key {
    EVP_AEAD_CTX context;
    size_t tag_len;
    size_t secret_len;
    uint8_t secret[32];
} gcm_key;

typedef union symmetric_key {
    AES_KEY aes;        /* CBC and CTR */
    EVP_CIPHER_CTX ecb; /* AES_ecb_encrypt takes only one block */
    gcm_key gcm;
    HMAC_CTX hmac;
} symmetric_key;

static bool set_tag_length(gcm_key *key, size_t tag_len) {
    const EVP_AEAD *aead = key->secret_len == 16   ? EVP_aead_aes_128_gcm()
                           : key->secret_len == 24 ? EVP_aead_aes_192_gcm()
                                                   : EVP_aead_aes_256_gcm();
    EVP_AEAD_CTX_cleanup(&key->context);
    key->tag_len = tag_len;
    return EVP_AEAD_CTX_init(&key->context, aead, key->secret, key->secret_len, tag_len, NULL);
}

static bool prepare_ecb(EVP_CIPHER_CTX *context, cb_bytes secret, bool encrypts) {
    const EVP_CIPHER *cipher = secret.len == 16   ? EVP_aes_128_ecb()
                               : secret.len == 24 ? EVP_aes_192_ecb()
                                                  : EVP_aes_256_ecb();
    EVP_CIPHER_CTX_init(context);
    return EVP_CipherInit_ex(context, cipher, NULL, secret.data, NULL, encrypts);
}

bool symmetric_prepare(cb_op op, cb_bytes secret, void **prepared) {
    symmetric_key *key = *prepared = OPENSSL_zalloc(sizeof *key);
    if (!key) {
        return false;
    }
    const uint32_t algorithm = CB_OP_ALGORITHM(op);
    switch (algorithm) {
    case CB_AES_ECB_ENC:
    case CB_AES_ECB_DEC:
        return prepare_ecb(&key->ecb, secret, algorithm == CB_AES_ECB_ENC);
    case CB_AES_CBC_ENC:
    case CB_AES_CTR:
        return AES_set_encrypt_key(secret.data, CB_OP_BITS(op), &key->aes) == 0;
    case CB_AES_CBC_DEC:
        return AES_set_decrypt_key(secret.data, CB_OP_BITS(op), &key->aes) == 0;
    case CB_AES_GCM_ENC:
    case CB_AES_GCM_DEC:
        EVP_AEAD_CTX_zero(&key->gcm.context);
        memcpy(key->gcm.secret, secret.data, secret.len);
        key->gcm.secret_len = secret.len;
        return set_tag_length(&key->gcm, FULL_TAG_BYTES);
    default:
        HMAC_CTX_init(&key->hmac);
        return HMAC_Init_ex(&key->hmac, secret.len ? secret.data : (const uint8_t *)"", secret.len,
                            algorithm == CB_HMAC_SHA1 ? EVP_sha1() : EVP_sha256(), NULL);
    }
}

void symmetric_release(cb_op op, void *prepared) {
    symmetric_key *key = prepared;
    const uint32_t algorithm = CB_OP_ALGORITHM(op);
    if (algorithm == CB_AES_ECB_ENC || algorithm == CB_AES_ECB_DEC) {
        EVP_CIPHER_CTX_cleanup(&key->ecb);
    } else if (algorithm == CB_AES_GCM_ENC || algorithm == CB_AES_GCM_DEC) {
        EVP_AEAD_CTX_cleanup(&key->gcm.context);
    } else if (algorithm == CB_HMAC_SHA1 || algorithm == CB_HMAC_SHA256) {
        HMAC_CTX_cleanup(&key->hmac);
    }
    OPENSSL_free(key); /* wipes */
}

static void run_cbc(const AES_KEY *key, const cb_task *task, int direction) {
    uint8_t iv[AES_BLOCK_SIZE];
    memcpy(iv, task->iv, sizeof iv);
    AES_cbc_encrypt(task->in, task->out, task->len, key, iv, direction);
}

static void run_ctr(const AES_KEY *key, const cb_task *task) {
    uint8_t counter[AES_BLOCK_SIZE], keystream[AES_BLOCK_SIZE];
    unsigned used = 0;
    memcpy(counter, task->iv, sizeof counter);
    AES_ctr128_encrypt(task->in, task->out, task->len, key, counter, keystream, &used);
    cb_wipe(keystream, sizeof keystream);
}

static bool seal(const gcm_key *key, cb_task *task) {
    size_t written = 0;
    return EVP_AEAD_CTX_seal_scatter(&key->context, task->out, task->tag, &written,
                                     sizeof task->tag, task->iv, task->iv_len, task->in, task->len,
                                     NULL, 0, task->aad, task->aad_len);
}

static bool unseal(gcm_key *key, cb_task *task) {
    if (task->tag_len != key->tag_len && !set_tag_length(key, task->tag_len)) {
        return false;
    }
    if (EVP_AEAD_CTX_open_gather(&key->context, task->out, task->iv, task->iv_len, task->in,
                                 task->len, task->tag, task->tag_len, task->aad, task->aad_len)) {
        task->status = CB_OK;
        return true;
    }
    if (ERR_GET_REASON(ERR_peek_last_error()) != CIPHER_R_BAD_DECRYPT) {
        return false;
    }
    ERR_clear_error();
    return true;
}

static bool run_task(uint32_t algorithm, symmetric_key *key, cb_task *task) {
    switch (algorithm) {
    case CB_AES_ECB_ENC:
    case CB_AES_ECB_DEC:
        return EVP_Cipher(&key->ecb, task->out, task->in, task->len) > 0;
    case CB_AES_CBC_ENC:
    case CB_AES_CBC_DEC:
        run_cbc(&key->aes, task, algorithm == CB_AES_CBC_ENC ? AES_ENCRYPT : AES_DECRYPT);
        return true;
    case CB_AES_CTR:
        run_ctr(&key->aes, task);
        return true;
    case CB_AES_GCM_ENC:
        return seal(&key->gcm, task);
    case CB_AES_GCM_DEC:
        return unseal(&key->gcm, task);
    case CB_SHA1:
        return SHA1(task->in, task->len, task->out);
    case CB_SHA256:
        return SHA256(task->in, task->len, task->out);
    default: /* without a key, HMAC_Init_ex returns to the keyed state */
        return HMAC_Init_ex(&key->hmac, NULL, 0, NULL, NULL) &&
               HMAC_Update(&key->hmac, task->in, task->len) &&
               HMAC_Final(&key->hmac, task->out, NULL);
    }
}

bool symmetric_run(const cb_work *work) {
    for (cb_task *task = work->tasks; task < work->tasks + work->count; task++) {
        if (!run_task(CB_OP_ALGORITHM(work->op), task->key, task)) {
            return false;
        }
    }
    return true;
}
