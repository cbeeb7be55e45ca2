/* AES and HMAC through EVP. A key is a keyed context, and a message only gives it a new IV. */
#include "adapter.h"

#include <openssl/core_names.h>
#include <stdlib.h>

#define KEEP_DIRECTION (-1)

typedef struct cipher_key {
    EVP_CIPHER_CTX *context;
    uint64_t iv_len; /* GCM: what the context expects */
} cipher_key;

static const char *mode_name(uint32_t algorithm) {
    switch (algorithm) {
    case CB_AES_ECB_ENC:
    case CB_AES_ECB_DEC:
        return "ECB";
    case CB_AES_CBC_ENC:
    case CB_AES_CBC_DEC:
        return "CBC";
    case CB_AES_CTR:
        return "CTR";
    default:
        return "GCM";
    }
}

static cb_status prepare_cipher(const libcrypto *lib, cb_op op, const cb_key_material *material,
                                void **prepared, cb_error *error) {
    cipher_key *key = *prepared = calloc(1, sizeof *key);
    if (!key) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for an OpenSSL key");
    }
    const uint32_t algorithm = CB_OP_ALGORITHM(op);
    const bool decrypts =
        algorithm == CB_AES_ECB_DEC || algorithm == CB_AES_CBC_DEC || algorithm == CB_AES_GCM_DEC;
    char name[24];
    (void)snprintf(name, sizeof name, "AES-%u-%s", CB_OP_BITS(op), mode_name(algorithm));

    /* EVP_CIPHER_CTX_set_padding would repeat itself at every new IV. */
    unsigned padding = 0;
    const OSSL_PARAM unpadded[] = {OSSL_PARAM_uint(OSSL_CIPHER_PARAM_PADDING, &padding),
                                   OSSL_PARAM_END};
    EVP_CIPHER *cipher = lib->EVP_CIPHER_fetch(lib->context, name, NULL);
    key->context = lib->EVP_CIPHER_CTX_new();
    const bool keyed = cipher && key->context &&
                       lib->EVP_CipherInit_ex2(key->context, cipher, material->secret.data, NULL,
                                               !decrypts, unpadded);
    lib->EVP_CIPHER_free(cipher);
    return keyed ? CB_OK : CB_DEVICE_ERROR;
}

static void release_cipher(const libcrypto *lib, void *prepared) {
    cipher_key *key = prepared;
    lib->EVP_CIPHER_CTX_free(key->context); /* wipes */
    free(key);
}

static bool set_iv(const libcrypto *lib, const cipher_key *key, const cb_task *task) {
    return lib->EVP_CipherInit_ex2(key->context, NULL, NULL, task->iv, KEEP_DIRECTION, NULL);
}

static bool update(const libcrypto *lib, const cipher_key *key, uint8_t *out, const uint8_t *in,
                   uint64_t len) {
    int written = 0;
    return len == 0 || lib->EVP_CipherUpdate(key->context, out, &written, in, (int)len);
}

static bool run_block_mode(const libcrypto *lib, cb_op op, cb_task *task) {
    (void)op;
    return (task->iv_len == 0 || set_iv(lib, task->key, task)) &&
           update(lib, task->key, task->out, task->in, task->len);
}

/* False if the provider has no room for so long an IV: past 128 bytes, in OpenSSL 3. */
static bool set_iv_length(const libcrypto *lib, cipher_key *key, uint64_t iv_len) {
    lib->ERR_set_mark();
    const bool accepted =
        lib->EVP_CIPHER_CTX_ctrl(key->context, EVP_CTRL_AEAD_SET_IVLEN, (int)iv_len, NULL) > 0;
    lib->ERR_pop_to_mark();
    key->iv_len = accepted ? iv_len : 0;
    return accepted;
}

static bool run_gcm(const libcrypto *lib, cb_op op, cb_task *task) {
    cipher_key *key = task->key;
    if (task->iv_len != key->iv_len && !set_iv_length(lib, key, task->iv_len)) {
        task->status = CB_UNSUPPORTED;
        return true;
    }
    if (!set_iv(lib, key, task) || !update(lib, key, NULL, task->aad, task->aad_len) ||
        !update(lib, key, task->out, task->in, task->len)) {
        return false;
    }
    const bool encrypts = CB_OP_ALGORITHM(op) == CB_AES_GCM_ENC;
    OSSL_PARAM tag[] = {OSSL_PARAM_octet_string(OSSL_CIPHER_PARAM_AEAD_TAG, task->tag,
                                                encrypts ? sizeof task->tag : task->tag_len),
                        OSSL_PARAM_END};
    uint8_t unused[EVP_MAX_BLOCK_LENGTH];
    int written = 0;
    if (encrypts) {
        return lib->EVP_EncryptFinal_ex(key->context, unused, &written) &&
               lib->EVP_CIPHER_CTX_get_params(key->context, tag);
    }
    if (!lib->EVP_CIPHER_CTX_set_params(key->context, tag)) {
        return false;
    }
    if (lib->EVP_DecryptFinal_ex(key->context, unused, &written) > 0) {
        task->status = CB_OK;
    }
    return true;
}

static cb_status prepare_hmac(const libcrypto *lib, cb_op op, const cb_key_material *material,
                              void **prepared, cb_error *error) {
    if (lib->OpenSSL_version_num() < 0x30000030) {
        return cb_fail(error, CB_UNSUPPORTED, "OpenSSL before 3.0.3 cannot reuse an HMAC key");
    }
    char *digest = CB_OP_ALGORITHM(op) == CB_HMAC_SHA1 ? "SHA1" : "SHA256";
    const OSSL_PARAM parameters[] = {
        OSSL_PARAM_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, strlen(digest)), OSSL_PARAM_END};
    EVP_MAC *hmac = lib->EVP_MAC_fetch(lib->context, "HMAC", NULL);
    EVP_MAC_CTX *context = *prepared = hmac ? lib->EVP_MAC_CTX_new(hmac) : NULL;
    lib->EVP_MAC_free(hmac);

    /* NULL would mean "the same key again", not an empty one. */
    const cb_bytes secret = material->secret;
    const uint8_t *bytes = secret.len ? secret.data : (const uint8_t *)"";
    return context && lib->EVP_MAC_init(context, bytes, secret.len, parameters) ? CB_OK
                                                                                : CB_DEVICE_ERROR;
}

static void release_hmac(const libcrypto *lib, void *key) {
    lib->EVP_MAC_CTX_free(key); /* wipes */
}

static bool run_hmac(const libcrypto *lib, cb_op op, cb_task *task) {
    size_t written = 0;
    return lib->EVP_MAC_init(task->key, NULL, 0, NULL) &&
           lib->EVP_MAC_update(task->key, task->in, task->len) &&
           lib->EVP_MAC_final(task->key, task->out, &written,
                              CB_OP_ALGORITHM(op) == CB_HMAC_SHA1 ? 20 : 32);
}

const openssl_driver openssl_block_modes = {prepare_cipher, release_cipher, run_block_mode};
const openssl_driver openssl_gcm = {prepare_cipher, release_cipher, run_gcm};
const openssl_driver openssl_hmac = {prepare_hmac, release_hmac, run_hmac};
