/* AWS-LC's libcrypto, linked statically. RSA and modexp share the openssl backend's code. */
#include <openssl/aead.h>
#include <openssl/aes.h>
#include <openssl/bn.h>
#include <openssl/cipher.h>
#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "backends/openssl/bignum.h"
#include "handshake.h"

#define FULL_TAG_BYTES 16

/* ---- AES and ChaCha20-Poly1305 --------------------------------------------------------------- */

/* ECB goes through EVP, because AES_ecb_encrypt takes only one block. */
static cb_status prepare_ecb(const row_call *call, const cb_key_material *material, void *key) {
    const cb_bytes secret = material->secret;
    const EVP_CIPHER *cipher = secret.len == 16   ? EVP_aes_128_ecb()
                               : secret.len == 24 ? EVP_aes_192_ecb()
                                                  : EVP_aes_256_ecb();
    const int *direction = call->detail;
    EVP_CIPHER_CTX_init(key);
    return status_of(
        EVP_CipherInit_ex(key, cipher, NULL, secret.data, NULL, *direction == AES_ENCRYPT));
}

static void release_ecb(const row_call *call, void *key) {
    (void)call;
    EVP_CIPHER_CTX_cleanup(key);
}

static cb_status run_ecb(const row_call *call, cb_task *task) {
    (void)call;
    return status_of(EVP_Cipher(task->key, task->out, task->in, task->len) > 0);
}

static cb_status prepare_aes(const row_call *call, const cb_key_material *material, void *key) {
    const int *direction = call->detail;
    return status_of((*direction == AES_ENCRYPT ? AES_set_encrypt_key : AES_set_decrypt_key)(
                         material->secret.data, CB_OP_BITS(call->op), key) == 0);
}

static cb_status run_cbc(const row_call *call, cb_task *task) {
    const int *direction = call->detail;
    uint8_t iv[AES_BLOCK_SIZE];
    memcpy(iv, task->iv, sizeof iv);
    AES_cbc_encrypt(task->in, task->out, task->len, task->key, iv, *direction);
    return CB_OK;
}

static void run_ctr(cb_task *task) {
    uint8_t counter[AES_BLOCK_SIZE], keystream[AES_BLOCK_SIZE];
    unsigned used = 0;
    memcpy(counter, task->iv, sizeof counter);
    AES_ctr128_encrypt(task->in, task->out, task->len, task->key, counter, keystream, &used);
    cb_wipe(keystream, sizeof keystream);
}

/* A context takes tags of one length, so the secret is kept to make another. */
typedef struct aead_key {
    EVP_AEAD_CTX context;
    const EVP_AEAD *aead;
    size_t tag_len;
    size_t secret_len;
    uint8_t secret[32];
} aead_key;

static bool set_tag_length(aead_key *key, size_t tag_len) {
    EVP_AEAD_CTX_cleanup(&key->context);
    key->tag_len = tag_len;
    return EVP_AEAD_CTX_init(&key->context, key->aead, key->secret, key->secret_len, tag_len, NULL);
}

static cb_status prepare_aead(const row_call *call, const cb_key_material *material,
                              void *prepared) {
    aead_key *key = prepared;
    const uint32_t bits = CB_OP_BITS(call->op);
    key->aead = bits == 128   ? EVP_aead_aes_128_gcm()
                : bits == 192 ? EVP_aead_aes_192_gcm()
                : bits == 256 ? EVP_aead_aes_256_gcm()
                              : EVP_aead_chacha20_poly1305();
    EVP_AEAD_CTX_zero(&key->context);
    key->secret_len = material->secret.len;
    memcpy(key->secret, material->secret.data, key->secret_len);
    return status_of(set_tag_length(key, FULL_TAG_BYTES));
}

static void release_aead(const row_call *call, void *key) {
    (void)call;
    EVP_AEAD_CTX_cleanup(&((aead_key *)key)->context);
}

static cb_status seal(const row_call *call, cb_task *task) {
    (void)call;
    const aead_key *key = task->key;
    size_t written = 0;
    return status_of(EVP_AEAD_CTX_seal_scatter(&key->context, task->out, task->tag, &written,
                                               sizeof task->tag, task->iv, task->iv_len, task->in,
                                               task->len, NULL, 0, task->aad, task->aad_len));
}

static cb_status unseal(const row_call *call, cb_task *task) {
    (void)call;
    aead_key *key = task->key;
    if (task->tag_len != key->tag_len && !set_tag_length(key, task->tag_len)) {
        return CB_DEVICE_ERROR;
    }
    if (EVP_AEAD_CTX_open_gather(&key->context, task->out, task->iv, task->iv_len, task->in,
                                 task->len, task->tag, task->tag_len, task->aad, task->aad_len)) {
        task->status = CB_OK;
        return CB_OK;
    }
    if (ERR_GET_REASON(ERR_peek_last_error()) != CIPHER_R_BAD_DECRYPT) {
        return CB_DEVICE_ERROR;
    }
    ERR_clear_error();
    return CB_OK;
}

/* Where the AES and carry-less instructions are missing, AWS-LC's AES and GHASH use vector permutes
 * or bitslicing, never tables. So they are constant-time on every CPU. */
static void add_cipher_rows(row_table *table) {
    static const key_type ecb = {sizeof(EVP_CIPHER_CTX), prepare_ecb, release_ecb};
    static const key_type aes = {sizeof(AES_KEY), .prepare = prepare_aes};
    static const key_type aead = {sizeof(aead_key), prepare_aead, release_aead};
    static const int encrypts = AES_ENCRYPT, decrypts = AES_DECRYPT;
    const uint32_t flags = CB_CAP_CONSTANT_TIME;
    const row rows[] = {
        {CB_CAP_AES(CB_AES_ECB_ENC, flags), &ecb, .try_task = run_ecb, .detail = &encrypts},
        {CB_CAP_AES(CB_AES_ECB_DEC, flags), &ecb, .try_task = run_ecb, .detail = &decrypts},
        {CB_CAP_AES(CB_AES_CBC_ENC, flags), &aes, .try_task = run_cbc, .detail = &encrypts},
        {CB_CAP_AES(CB_AES_CBC_DEC, flags), &aes, .try_task = run_cbc, .detail = &decrypts},
        {CB_CAP_AES(CB_AES_CTR, flags), &aes, .run_task = run_ctr, .detail = &encrypts},
        {CB_CAP_AES(CB_AES_GCM_ENC, flags), &aead, .try_task = seal},
        {CB_CAP_AES(CB_AES_GCM_DEC, flags | CB_CAP_COMPARES_TAG), &aead, .try_task = unseal},
        {CB_CAP_UNSIZED(CB_CHACHA20_POLY1305_ENC, flags), &aead, .try_task = seal},
        {CB_CAP_UNSIZED(CB_CHACHA20_POLY1305_DEC, flags | CB_CAP_COMPARES_TAG), &aead,
         .try_task = unseal},
    };
    rows_add(table, NULL, rows, CB_COUNT(rows));
}

/* ---- SHA and HMAC ---------------------------------------------------------------------------- */

static void run_sha1(cb_task *task) {
    SHA1(task->in, task->len, task->out);
}

static void run_sha256(cb_task *task) {
    SHA256(task->in, task->len, task->out);
}

static void run_sha384(cb_task *task) {
    SHA384(task->in, task->len, task->out);
}

static void run_sha512(cb_task *task) {
    SHA512(task->in, task->len, task->out);
}

static cb_status prepare_hmac(const row_call *call, const cb_key_material *material, void *key) {
    const cb_bytes secret = material->secret;
    HMAC_CTX_init(key);
    return status_of(HMAC_Init_ex(key, secret.len ? secret.data : (const uint8_t *)"", secret.len,
                                  call->detail, NULL));
}

static void release_hmac(const row_call *call, void *key) {
    (void)call;
    HMAC_CTX_cleanup(key);
}

/* Without a key, HMAC_Init_ex returns to the keyed state. */
static cb_status run_hmac(const row_call *call, cb_task *task) {
    (void)call;
    return status_of(HMAC_Init_ex(task->key, NULL, 0, NULL, NULL) &&
                     HMAC_Update(task->key, task->in, task->len) &&
                     HMAC_Final(task->key, task->out, NULL));
}

static void add_hash_rows(row_table *table) {
    static const key_type hmac = {sizeof(HMAC_CTX), prepare_hmac, release_hmac};
    const uint32_t flags = CB_CAP_CONSTANT_TIME;
    const row rows[] = {
        {CB_CAP_HASH(CB_SHA1, flags), NULL, .run_task = run_sha1},
        {CB_CAP_HASH(CB_SHA256, flags), NULL, .run_task = run_sha256},
        {CB_CAP_HASH(CB_SHA384, flags), NULL, .run_task = run_sha384},
        {CB_CAP_HASH(CB_SHA512, flags), NULL, .run_task = run_sha512},
        {CB_CAP_HASH(CB_HMAC_SHA1, flags), &hmac, .try_task = run_hmac, .detail = EVP_sha1()},
        {CB_CAP_HASH(CB_HMAC_SHA256, flags), &hmac, .try_task = run_hmac, .detail = EVP_sha256()},
        {CB_CAP_HASH(CB_HMAC_SHA384, flags), &hmac, .try_task = run_hmac, .detail = EVP_sha384()},
        {CB_CAP_HASH(CB_HMAC_SHA512, flags), &hmac, .try_task = run_hmac, .detail = EVP_sha512()},
    };
    rows_add(table, NULL, rows, CB_COUNT(rows));
}

/* ---- RSA and modexp -------------------------------------------------------------------------- */

static BIGNUM *from_bytes(const uint8_t *bytes, int len, BIGNUM *number) {
    return BN_bin2bn(bytes, (size_t)len, number);
}

static bignum_calls calls = {
    .BN_CTX_new = BN_CTX_new,
    .BN_CTX_start = BN_CTX_start,
    .BN_CTX_get = BN_CTX_get,
    .BN_CTX_end = BN_CTX_end,
    .BN_CTX_free = BN_CTX_free,
    .BN_MONT_CTX_new = BN_MONT_CTX_new,
    .BN_MONT_CTX_set = BN_MONT_CTX_set,
    .BN_MONT_CTX_free = BN_MONT_CTX_free,
    .BN_bin2bn = from_bytes,
    .BN_bn2binpad = BN_bn2binpad,
    .BN_add = BN_add,
    .BN_mul = BN_mul,
    .BN_nnmod = BN_nnmod,
    .BN_to_montgomery = BN_to_montgomery,
    .BN_mod_mul_montgomery = BN_mod_mul_montgomery,
    .BN_mod_sub = BN_mod_sub,
    .BN_mod_exp = BN_mod_exp,
    .BN_mod_exp_mont = BN_mod_exp_mont,
    .BN_mod_exp_mont_consttime = BN_mod_exp_mont_consttime,
    .BN_mod_exp_mont_consttime_x2 = BN_mod_exp_mont_consttime_x2,
};

/* ---- The backend ----------------------------------------------------------------------------- */

static cb_status with_reason(cb_status status, cb_error *error) {
    if (status != CB_DEVICE_ERROR) {
        return status;
    }
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    return cb_fail(error, status, "AWS-LC failed: %s", reason ? reason : "no reason");
}

static cb_status prepare_key(void *table, cb_op op, const cb_key_material *material, void **key,
                             cb_error *error) {
    return with_reason(rows_prepare_key(table, op, material, key, error), error);
}

static cb_status run(void *table, cb_work *work, cb_error *error) {
    return with_reason(rows_run(table, work, error), error);
}

static const cb_fact facts[] = {
    {"library", "AWS-LC " AWSLC_VERSION_NUMBER_STRING},
    {"rsa", "bare: no blinding or fault check"},
};

typedef struct aws_lc_instance {
    row_table table;
    verifier verifier;
} aws_lc_instance;

static void close_aws_lc(void *instance) {
    aws_lc_release_verifier(&((aws_lc_instance *)instance)->verifier);
    free(instance);
}

static cb_status open_aws_lc(const cb_option *options, uint64_t option_count, cb_info *info,
                             void **instance, cb_error *error) {
    (void)options, (void)option_count;
    aws_lc_instance *self = calloc(1, sizeof *self);
    if (!self) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for the aws-lc backend");
    }
    row_table *table = &self->table;
    add_cipher_rows(table);
    add_hash_rows(table);
    bignum_add_rsa_rows(table, &calls);
    bignum_add_modexp_row(table, &calls);
    if (!aws_lc_add_handshake_rows(table, &self->verifier)) {
        close_aws_lc(self);
        return with_reason(CB_DEVICE_ERROR, error);
    }
    rows_declare(table, info);
    *instance = self;
    info->facts = facts;
    info->fact_count = CB_COUNT(facts);
    return CB_OK;
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "aws-lc",
    .summary = "AWS-LC's libcrypto",
    .open = open_aws_lc,
    .close = close_aws_lc,
    .prepare_key = prepare_key,
    .free_key = rows_free_key,
    .run = run,
};
