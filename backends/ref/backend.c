/* The reference backend: every operation, written to be read beside its standard. It is the oracle
 * for the others. It is not constant-time and leaves secrets on the stack, so it is for test keys
 * only. This file joins the primitives to the ABI; start at `rows`, near its end. */
#include "backends/rows.h"

#include "aes.h"
#include "gcm.h"
#include "ghash.h"
#include "hmac.h"
#include "modes.h"
#include "rsa.h"
#include "sha.h"

_Static_assert(CB_MAX_NUMBER_BITS <= BIGNUM_MAX_OPERAND_BITS, "a bignum must hold any number");
_Static_assert(CB_MAX_MESSAGE_BYTES <= SIZE_MAX, "a size_t must hold any length");

typedef struct ref_instance {
    row_table table;
    aes_sboxes sboxes;
} ref_instance;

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

static gcm_message gcm_message_of(const cb_task *task) {
    return (gcm_message){.iv = task->iv,
                         .iv_len = task->iv_len,
                         .aad = task->aad,
                         .aad_len = task->aad_len,
                         .in = task->in,
                         .len = task->len,
                         .out = task->out};
}

static void run_gcm_encrypt(cb_task *task) {
    const gcm_message message = gcm_message_of(task);
    gcm_encrypt(task->key, &message, task->tag);
}

static void run_gcm_decrypt(cb_task *task) {
    const gcm_message message = gcm_message_of(task);
    gcm_decrypt(task->key, &message, task->tag);
}

/* ---- GHASH, SHA and HMAC --------------------------------------------------------------------- */

static cb_status prepare_ghash(const row_call *call, const cb_key_material *material, void *key) {
    (void)call;
    memcpy(key, material->secret.data, GHASH_BLOCK);
    return CB_OK;
}

static const key_type ghash_key_type = {GHASH_BLOCK, .prepare = prepare_ghash};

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
