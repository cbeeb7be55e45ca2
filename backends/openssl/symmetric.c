/* Ciphers, SHA and HMAC through EVP. A key is a keyed context, and a message gives it a new IV. */
#include "adapter.h"

#include <openssl/core_names.h>

#define KEEP_DIRECTION (-1)

/* ---- AES and ChaCha20-Poly1305 --------------------------------------------------------------- */

typedef struct cipher_mode {
    const char *name; /* of an AES mode, or of a whole cipher that has one key size */
    bool encrypts;
} cipher_mode;

typedef struct cipher_key {
    EVP_CIPHER_CTX *context;
    uint64_t iv_len; /* AEADs: what the context expects */
} cipher_key;

static cb_status prepare_cipher(const row_call *call, const cb_key_material *material,
                                void *prepared) {
    const libcrypto *lib = lib_of(call);
    const cipher_mode *mode = call->detail;
    cipher_key *key = prepared;
    char name[24];
    (void)snprintf(name, sizeof name, "AES-%u-%s", CB_OP_BITS(call->op), mode->name);

    /* EVP_CIPHER_CTX_set_padding would repeat itself at every new IV. */
    unsigned padding = 0;
    const OSSL_PARAM unpadded[] = {OSSL_PARAM_uint(OSSL_CIPHER_PARAM_PADDING, &padding),
                                   OSSL_PARAM_END};
    EVP_CIPHER *cipher =
        lib->EVP_CIPHER_fetch(lib->context, CB_OP_BITS(call->op) ? name : mode->name, NULL);
    key->context = lib->EVP_CIPHER_CTX_new();
    const bool keyed = cipher && key->context &&
                       lib->EVP_CipherInit_ex2(key->context, cipher, material->secret.data, NULL,
                                               mode->encrypts, unpadded);
    lib->EVP_CIPHER_free(cipher);
    return status_of(keyed);
}

static void release_cipher(const row_call *call, void *key) {
    lib_of(call)->EVP_CIPHER_CTX_free(((cipher_key *)key)->context); /* wipes */
}

static bool set_iv(const libcrypto *lib, const cipher_key *key, const cb_task *task) {
    return lib->EVP_CipherInit_ex2(key->context, NULL, NULL, task->iv, KEEP_DIRECTION, NULL);
}

static bool update(const libcrypto *lib, const cipher_key *key, uint8_t *out, const uint8_t *in,
                   uint64_t len) {
    int written = 0;
    return len == 0 || lib->EVP_CipherUpdate(key->context, out, &written, in, (int)len);
}

static cb_status run_block_mode(const row_call *call, cb_task *task) {
    const libcrypto *lib = lib_of(call);
    return status_of((task->iv_len == 0 || set_iv(lib, task->key, task)) &&
                     update(lib, task->key, task->out, task->in, task->len));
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

static cb_status run_aead(const row_call *call, cb_task *task) {
    const libcrypto *lib = lib_of(call);
    cipher_key *key = task->key;
    if (task->iv_len != key->iv_len && !set_iv_length(lib, key, task->iv_len)) {
        task->status = cb_fail(call->error, CB_UNSUPPORTED, "OpenSSL refuses so long a GCM IV");
        return CB_OK;
    }
    if (!set_iv(lib, key, task) || !update(lib, key, NULL, task->aad, task->aad_len) ||
        !update(lib, key, task->out, task->in, task->len)) {
        return CB_DEVICE_ERROR;
    }
    const bool encrypts = ((const cipher_mode *)call->detail)->encrypts;
    OSSL_PARAM tag[] = {OSSL_PARAM_octet_string(OSSL_CIPHER_PARAM_AEAD_TAG, task->tag,
                                                encrypts ? sizeof task->tag : task->tag_len),
                        OSSL_PARAM_END};
    uint8_t unused[EVP_MAX_BLOCK_LENGTH];
    int written = 0;
    if (encrypts) {
        return status_of(lib->EVP_EncryptFinal_ex(key->context, unused, &written) &&
                         lib->EVP_CIPHER_CTX_get_params(key->context, tag));
    }
    if (!lib->EVP_CIPHER_CTX_set_params(key->context, tag)) {
        return CB_DEVICE_ERROR;
    }
    if (lib->EVP_DecryptFinal_ex(key->context, unused, &written) > 0) {
        task->status = CB_OK;
    }
    return CB_OK;
}

static bool has_features(const char *settings, const char *name, uint64_t wanted) {
    return settings && strncmp(settings, name, strlen(name)) == 0 &&
           (strtoull(settings + strlen(name), NULL, 16) & wanted) == wanted;
}

/* Without the AES and carry-less instructions OpenSSL may fall back on lookup tables. The library
 * is asked, since its environment variable can hide them, and it may be built without assembly. */
static uint32_t aes_flags(const libcrypto *lib) {
    const uint64_t aesni = UINT64_C(1) << 57, pclmulqdq = UINT64_C(1) << 33;
    const uint64_t arm_aes = 1U << 2, arm_pmull = 1U << 5;
    const char *settings = lib->OPENSSL_info(OPENSSL_INFO_CPU_SETTINGS);
    return has_features(settings, "OPENSSL_ia32cap=", aesni | pclmulqdq) ||
                   has_features(settings, "OPENSSL_armcap=", arm_aes | arm_pmull)
               ? CB_CAP_CONSTANT_TIME
               : 0;
}

void openssl_add_cipher_rows(openssl_instance *self) {
    static const key_type key = {sizeof(cipher_key), prepare_cipher, release_cipher};
    static const cipher_mode ecb_enc = {"ECB", true}, ecb_dec = {"ECB", false};
    static const cipher_mode cbc_enc = {"CBC", true}, cbc_dec = {"CBC", false}, ctr = {"CTR", true};
    static const cipher_mode gcm_enc = {"GCM", true}, gcm_dec = {"GCM", false};
    static const cipher_mode chacha_enc = {"ChaCha20-Poly1305", true};
    static const cipher_mode chacha_dec = {"ChaCha20-Poly1305", false};
    const uint32_t flags = aes_flags(&self->lib), comparing = flags | CB_CAP_COMPARES_TAG;
    const row rows[] = {
        {CB_CAP_AES(CB_AES_ECB_ENC, flags), &key, .try_task = run_block_mode, .detail = &ecb_enc},
        {CB_CAP_AES(CB_AES_ECB_DEC, flags), &key, .try_task = run_block_mode, .detail = &ecb_dec},
        {CB_CAP_AES(CB_AES_CBC_ENC, flags), &key, .try_task = run_block_mode, .detail = &cbc_enc},
        {CB_CAP_AES(CB_AES_CBC_DEC, flags), &key, .try_task = run_block_mode, .detail = &cbc_dec},
        {CB_CAP_AES(CB_AES_CTR, flags), &key, .try_task = run_block_mode, .detail = &ctr},
        {CB_CAP_AES(CB_AES_GCM_ENC, flags), &key, .try_task = run_aead, .detail = &gcm_enc},
        {CB_CAP_AES(CB_AES_GCM_DEC, comparing), &key, .try_task = run_aead, .detail = &gcm_dec},
        {CB_CAP_UNSIZED(CB_CHACHA20_POLY1305_ENC, CB_CAP_CONSTANT_TIME), &key, .try_task = run_aead,
         .detail = &chacha_enc},
        {CB_CAP_UNSIZED(CB_CHACHA20_POLY1305_DEC, CB_CAP_CONSTANT_TIME | CB_CAP_COMPARES_TAG), &key,
         .try_task = run_aead, .detail = &chacha_dec},
    };
    rows_add(&self->table, self, rows, CB_COUNT(rows));
}

/* ---- SHA and HMAC ---------------------------------------------------------------------------- */

typedef struct hash {
    char *name;
    size_t digest_len;
} hash;

typedef struct hmac_key {
    EVP_MAC_CTX *context;
} hmac_key;

static cb_status run_hash(const row_call *call, cb_task *task) {
    const openssl_instance *self = call->context;
    return status_of(self->lib.EVP_DigestInit_ex2(self->digest, call->detail, NULL) &&
                     self->lib.EVP_DigestUpdate(self->digest, task->in, task->len) &&
                     self->lib.EVP_DigestFinal_ex(self->digest, task->out, NULL));
}

static cb_status prepare_hmac(const row_call *call, const cb_key_material *material,
                              void *prepared) {
    const libcrypto *lib = lib_of(call);
    if (lib->OpenSSL_version_num() < 0x30000030) {
        return cb_fail(call->error, CB_UNSUPPORTED,
                       "OpenSSL before 3.0.3 cannot reuse an HMAC key");
    }
    char *digest = ((const hash *)call->detail)->name;
    const OSSL_PARAM parameters[] = {
        OSSL_PARAM_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, strlen(digest)), OSSL_PARAM_END};
    hmac_key *key = prepared;
    EVP_MAC *hmac = lib->EVP_MAC_fetch(lib->context, "HMAC", NULL);
    key->context = hmac ? lib->EVP_MAC_CTX_new(hmac) : NULL;
    lib->EVP_MAC_free(hmac);

    /* NULL would mean "the same key again", not an empty one. */
    const cb_bytes secret = material->secret;
    const uint8_t *bytes = secret.len ? secret.data : (const uint8_t *)"";
    return status_of(key->context &&
                     lib->EVP_MAC_init(key->context, bytes, secret.len, parameters));
}

static void release_hmac(const row_call *call, void *key) {
    lib_of(call)->EVP_MAC_CTX_free(((hmac_key *)key)->context); /* wipes */
}

static cb_status run_hmac(const row_call *call, cb_task *task) {
    const libcrypto *lib = lib_of(call);
    EVP_MAC_CTX *context = ((const hmac_key *)task->key)->context;
    size_t written = 0;
    return status_of(
        lib->EVP_MAC_init(context, NULL, 0, NULL) &&
        lib->EVP_MAC_update(context, task->in, task->len) &&
        lib->EVP_MAC_final(context, task->out, &written, ((const hash *)call->detail)->digest_len));
}

/* The instance frees what this fetches. */
static const EVP_MD *fetch(openssl_instance *self, const hash *wanted) {
    EVP_MD *method = self->lib.EVP_MD_fetch(self->lib.context, wanted->name, NULL);
    return self->methods[self->method_count++] = method;
}

bool openssl_add_hash_rows(openssl_instance *self) {
    static const key_type key = {sizeof(hmac_key), prepare_hmac, release_hmac};
    static const hash sha1 = {"SHA1", 20}, sha256 = {"SHA256", 32};
    static const hash sha384 = {"SHA384", 48}, sha512 = {"SHA512", 64};
    const uint32_t flags = CB_CAP_CONSTANT_TIME;
    const row rows[] = {
        {CB_CAP_HASH(CB_SHA1, flags), NULL, .try_task = run_hash, .detail = fetch(self, &sha1)},
        {CB_CAP_HASH(CB_SHA256, flags), NULL, .try_task = run_hash, .detail = fetch(self, &sha256)},
        {CB_CAP_HASH(CB_SHA384, flags), NULL, .try_task = run_hash, .detail = fetch(self, &sha384)},
        {CB_CAP_HASH(CB_SHA512, flags), NULL, .try_task = run_hash, .detail = fetch(self, &sha512)},
        {CB_CAP_HASH(CB_HMAC_SHA1, flags), &key, .try_task = run_hmac, .detail = &sha1},
        {CB_CAP_HASH(CB_HMAC_SHA256, flags), &key, .try_task = run_hmac, .detail = &sha256},
        {CB_CAP_HASH(CB_HMAC_SHA384, flags), &key, .try_task = run_hmac, .detail = &sha384},
        {CB_CAP_HASH(CB_HMAC_SHA512, flags), &key, .try_task = run_hmac, .detail = &sha512},
    };
    rows_add(&self->table, self, rows, CB_COUNT(rows));
    self->digest = self->lib.EVP_MD_CTX_new();
    bool fetched = self->digest != NULL;
    for (size_t i = 0; i < self->method_count; i++) {
        fetched &= self->methods[i] != NULL;
    }
    return fetched;
}
