/* The reference backend: every operation, written to be read beside its standard. It is the oracle
 * for the others. It is not constant-time and leaves secrets on the stack, so it is for test keys
 * only. This file joins the primitives to the ABI; start at `rows`, near its end. */
#include "backends/rows.h"

#include "aes.h"
#include "chacha20_poly1305.h"
#include "ecdsa.h"
#include "gcm.h"
#include "ghash.h"
#include "hmac.h"
#include "ml_kem.h"
#include "modes.h"
#include "p256.h"
#include "rsa.h"
#include "sha.h"
#include "x25519.h"

_Static_assert(CB_MAX_NUMBER_BITS <= BIGNUM_MAX_OPERAND_BITS, "a bignum must hold any number");
_Static_assert(CB_MAX_MESSAGE_BYTES <= SIZE_MAX, "a size_t must hold any length");

typedef struct ref_instance {
    row_table table;
    aes_sboxes sboxes;
} ref_instance;

/* For a key that needs no preparing. The library has checked its length. */
static cb_status copy_secret(const row_call *call, const cb_key_material *material, void *key) {
    (void)call;
    memcpy(key, material->secret.data, material->secret.len);
    return CB_OK;
}

/* ---- AES ------------------------------------------------------------------------------------- */

static cb_status prepare_aes(const row_call *call, const cb_key_material *material, void *key) {
    const ref_instance *self = call->context;
    aes_expand_key(key, &self->sboxes, material->secret.data, material->secret.len);
    return CB_OK;
}

static const key_type aes_key_type = {sizeof(aes_key), .prepare = prepare_aes};

static void run_ecb_encrypt(cb_task *task) {
    ecb_encrypt(task->key, task->in, task->len, task->out);
}

static void run_ecb_decrypt(cb_task *task) {
    ecb_decrypt(task->key, task->in, task->len, task->out);
}

static void run_cbc_encrypt(cb_task *task) {
    cbc_encrypt(task->key, task->iv, task->in, task->len, task->out);
}

static void run_cbc_decrypt(cb_task *task) {
    cbc_decrypt(task->key, task->iv, task->in, task->len, task->out);
}

static void run_ctr(cb_task *task) {
    ctr_crypt(task->key, task->iv, AES_BLOCK, task->in, task->len, task->out);
}

static aead_message aead_message_of(const cb_task *task) {
    return (aead_message){.iv = task->iv,
                          .iv_len = task->iv_len,
                          .aad = task->aad,
                          .aad_len = task->aad_len,
                          .in = task->in,
                          .len = task->len,
                          .out = task->out};
}

static void run_gcm_encrypt(cb_task *task) {
    const aead_message message = aead_message_of(task);
    gcm_encrypt(task->key, &message, task->tag);
}

static void run_gcm_decrypt(cb_task *task) {
    const aead_message message = aead_message_of(task);
    gcm_decrypt(task->key, &message, task->tag);
}

/* ---- ChaCha20-Poly1305 ----------------------------------------------------------------------- */

static const key_type chacha_key_type = {CHACHA20_KEY_BYTES, .prepare = copy_secret};

static void run_chacha_encrypt(cb_task *task) {
    const aead_message message = aead_message_of(task);
    chacha20_poly1305_encrypt(task->key, &message, task->tag);
}

static void run_chacha_decrypt(cb_task *task) {
    const aead_message message = aead_message_of(task);
    chacha20_poly1305_decrypt(task->key, &message, task->tag);
}

/* ---- GHASH, SHA and HMAC --------------------------------------------------------------------- */

static const key_type ghash_key_type = {GHASH_BLOCK, .prepare = copy_secret};

static void run_ghash(cb_task *task) {
    uint8_t y[GHASH_BLOCK];
    memcpy(y, task->iv, GHASH_BLOCK);
    ghash_update(y, task->key, task->in, task->len);
    memcpy(task->out, y, GHASH_BLOCK);
}

static void run_sha1(cb_task *task) {
    sha_digest(&sha1, task->in, task->len, task->out);
}

static void run_sha256(cb_task *task) {
    sha_digest(&sha256, task->in, task->len, task->out);
}

static void run_sha384(cb_task *task) {
    sha_digest(&sha384, task->in, task->len, task->out);
}

static void run_sha512(cb_task *task) {
    sha_digest(&sha512, task->in, task->len, task->out);
}

static cb_status prepare_hmac(const row_call *call, const cb_key_material *material, void *key) {
    const sha_algorithm *hash = call->detail;
    hmac_set_key(key, hash, material->secret.data, material->secret.len);
    return CB_OK;
}

static const key_type hmac_key_type = {sizeof(hmac_key), .prepare = prepare_hmac};

static void run_hmac(cb_task *task) {
    hmac(task->key, task->in, task->len, task->out);
}

/* ---- RSA and modexp -------------------------------------------------------------------------- */

static void read_number(bignum *x, cb_bytes bytes) {
    bignum_from_bytes(x, bytes.data, bytes.len);
}

static cb_status prepare_private(const row_call *call, const cb_key_material *material, void *key) {
    (void)call;
    rsa_private_key *numbers = key;
    read_number(&numbers->p, material->p);
    read_number(&numbers->q, material->q);
    read_number(&numbers->dp, material->dp);
    read_number(&numbers->dq, material->dq);
    read_number(&numbers->qinv, material->qinv);
    return CB_OK;
}

static cb_status prepare_public(const row_call *call, const cb_key_material *material, void *key) {
    (void)call;
    power_key *numbers = key;
    read_number(&numbers->modulus, material->n);
    read_number(&numbers->exponent, material->e);
    return CB_OK;
}

static cb_status prepare_modexp(const row_call *call, const cb_key_material *material, void *key) {
    (void)call;
    power_key *numbers = key;
    read_number(&numbers->modulus, material->n);
    read_number(&numbers->exponent, material->d);
    return CB_OK;
}

static const key_type private_key_type = {sizeof(rsa_private_key), .prepare = prepare_private};
static const key_type public_key_type = {sizeof(power_key), .prepare = prepare_public};
static const key_type modexp_key_type = {sizeof(power_key), .prepare = prepare_modexp};

static void run_rsa_private(cb_task *task) {
    rsa_private(task->key, task->in, task->len, task->out);
}

static void run_power(cb_task *task) {
    modular_power(task->key, task->in, task->len, task->out);
}

/* ---- X25519, P-256 and ECDSA ----------------------------------------------------------------- */

static void reject_unless(bool is_valid, cb_task *task) {
    task->status = is_valid ? CB_OK : CB_REJECTED;
}

static void run_x25519_base(cb_task *task) {
    x25519(task->in, x25519_base_point, task->out);
}

/* The library rejects a result of zero. */
static void run_x25519(cb_task *task) {
    x25519(task->in, task->in + X25519_BYTES, task->out);
}

static void run_p256_base(cb_task *task) {
    p256_public_key(task->in, task->out);
}

static void run_p256_ecdh(cb_task *task) {
    reject_unless(p256_ecdh(task->in, task->in + P256_BYTES, task->out), task);
}

static const key_type ecdsa_key_type = {P256_BYTES, .prepare = copy_secret};

static void run_ecdsa_sign(cb_task *task) {
    reject_unless(ecdsa_sign(task->key, task->iv, task->in, task->len, task->out), task);
}

static void run_ecdsa_verify(cb_task *task) {
    const size_t digest_at = P256_POINT_BYTES + ECDSA_SIGNATURE_BYTES;
    const bool is_genuine = ecdsa_verify(task->in, task->in + P256_POINT_BYTES,
                                         task->in + digest_at, task->len - digest_at);
    task->status = is_genuine ? CB_OK : CB_AUTH_FAILED;
}

/* ---- ML-KEM. Each task copies its input, which its output may overwrite. --------------------- */

static void run_ml_kem_keygen(cb_task *task) {
    struct {
        uint8_t d[ML_KEM_BYTES], z[ML_KEM_BYTES];
    } in;
    memcpy(&in, task->in, sizeof in);
    ml_kem_keygen(in.d, in.z, (ml_kem_ek *)task->out, (ml_kem_dk *)(task->out + sizeof(ml_kem_ek)));
}

static void run_ml_kem_encaps(cb_task *task) {
    struct {
        ml_kem_ek ek;
        uint8_t m[ML_KEM_BYTES];
    } in;
    memcpy(&in, task->in, sizeof in);
    ml_kem_ciphertext *c = (ml_kem_ciphertext *)task->out;
    reject_unless(ml_kem_encaps(&in.ek, in.m, c, task->out + sizeof *c), task);
}

static void run_ml_kem_decaps(cb_task *task) {
    struct {
        ml_kem_dk dk;
        ml_kem_ciphertext c;
    } in;
    memcpy(&in, task->in, sizeof in);
    reject_unless(ml_kem_decaps(&in.dk, &in.c, task->out), task);
}

/* ---- The backend ----------------------------------------------------------------------------- */

/* Each row has an algorithm with its sizes, its type of key, and the function that does a task. */
static const row rows[] = {
    {CB_CAP_AES(CB_AES_ECB_ENC, 0), &aes_key_type, .run_task = run_ecb_encrypt},
    {CB_CAP_AES(CB_AES_ECB_DEC, 0), &aes_key_type, .run_task = run_ecb_decrypt},
    {CB_CAP_AES(CB_AES_CBC_ENC, 0), &aes_key_type, .run_task = run_cbc_encrypt},
    {CB_CAP_AES(CB_AES_CBC_DEC, 0), &aes_key_type, .run_task = run_cbc_decrypt},
    {CB_CAP_AES(CB_AES_CTR, 0), &aes_key_type, .run_task = run_ctr},
    {CB_CAP_AES(CB_AES_GCM_ENC, 0), &aes_key_type, .run_task = run_gcm_encrypt},
    {CB_CAP_AES(CB_AES_GCM_DEC, 0), &aes_key_type, .run_task = run_gcm_decrypt},
    {CB_CAP_UNSIZED(CB_CHACHA20_POLY1305_ENC, 0), &chacha_key_type, .run_task = run_chacha_encrypt},
    {CB_CAP_UNSIZED(CB_CHACHA20_POLY1305_DEC, 0), &chacha_key_type, .run_task = run_chacha_decrypt},
    {CB_CAP_HASH(CB_GHASH, 0), &ghash_key_type, .run_task = run_ghash},
    {CB_CAP_HASH(CB_SHA1, 0), NULL, .run_task = run_sha1},
    {CB_CAP_HASH(CB_SHA256, 0), NULL, .run_task = run_sha256},
    {CB_CAP_HASH(CB_SHA384, 0), NULL, .run_task = run_sha384},
    {CB_CAP_HASH(CB_SHA512, 0), NULL, .run_task = run_sha512},
    {CB_CAP_HASH(CB_HMAC_SHA1, 0), &hmac_key_type, .run_task = run_hmac, .detail = &sha1},
    {CB_CAP_HASH(CB_HMAC_SHA256, 0), &hmac_key_type, .run_task = run_hmac, .detail = &sha256},
    {CB_CAP_HASH(CB_HMAC_SHA384, 0), &hmac_key_type, .run_task = run_hmac, .detail = &sha384},
    {CB_CAP_HASH(CB_HMAC_SHA512, 0), &hmac_key_type, .run_task = run_hmac, .detail = &sha512},
    {CB_CAP_RSA(CB_RSA_PRIVATE, 0), &private_key_type, .run_task = run_rsa_private},
    {CB_CAP_RSA(CB_RSA_PUBLIC, 0), &public_key_type, .run_task = run_power},
    {CB_CAP_MODEXP(0), &modexp_key_type, .run_task = run_power},
    {CB_CAP_UNSIZED(CB_X25519_BASE, 0), NULL, .run_task = run_x25519_base},
    {CB_CAP_UNSIZED(CB_X25519, 0), NULL, .run_task = run_x25519},
    {CB_CAP_UNSIZED(CB_P256_BASE, 0), NULL, .run_task = run_p256_base},
    {CB_CAP_UNSIZED(CB_P256_ECDH, 0), NULL, .run_task = run_p256_ecdh},
    {CB_CAP_UNSIZED(CB_ECDSA_P256_SIGN, 0), &ecdsa_key_type, .run_task = run_ecdsa_sign},
    {CB_CAP_UNSIZED(CB_ECDSA_P256_VERIFY, 0), NULL, .run_task = run_ecdsa_verify},
    {CB_CAP_UNSIZED(CB_ML_KEM_768_KEYGEN, 0), NULL, .run_task = run_ml_kem_keygen},
    {CB_CAP_UNSIZED(CB_ML_KEM_768_ENCAPS, 0), NULL, .run_task = run_ml_kem_encaps},
    {CB_CAP_UNSIZED(CB_ML_KEM_768_DECAPS, 0), NULL, .run_task = run_ml_kem_decaps},
};

static cb_status ref_open(const cb_option *options, uint64_t option_count, cb_info *info,
                          void **instance, cb_error *error) {
    (void)options, (void)option_count;
    ref_instance *self = calloc(1, sizeof *self);
    if (!self) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for the backend");
    }
    aes_compute_sboxes(&self->sboxes);
    rows_add(&self->table, self, rows, CB_COUNT(rows));
    rows_declare(&self->table, info);
    *instance = self;
    return CB_OK;
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "ref",
    .summary = "portable, readable C for every operation: the oracle",
    .open = ref_open,
    .close = free,
    ROW_CALLS,
};
