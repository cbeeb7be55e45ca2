/* The reference backend: every operation, written to be read beside its standard. It is the oracle
 * for the others. It is not constant-time and leaves secrets on the stack, so it is for test keys
 * only. This file joins the primitives to the ABI. */
#include <cipherbed/backend.h>
#include <stdlib.h>

#include "aes.h"
#include "gcm.h"
#include "ghash.h"
#include "hmac.h"
#include "modes.h"
#include "rsa.h"
#include "sha.h"

_Static_assert(CB_MAX_NUMBER_BITS <= BIGNUM_MAX_OPERAND_BITS, "a bignum must hold any number");
_Static_assert(CB_MAX_MESSAGE_BYTES <= SIZE_MAX, "a size_t must hold any length");

static const cb_capability capabilities[] = {
    CB_CAP_AES_UNAUTHENTICATED(0),
    CB_CAP_AES(CB_AES_GCM_ENC, 0),
    CB_CAP_AES(CB_AES_GCM_DEC, 0),
    CB_CAP_HASH(CB_GHASH, 0),
    CB_CAP_HASH(CB_SHA1, 0),
    CB_CAP_HASH(CB_SHA256, 0),
    CB_CAP_HASH(CB_HMAC_SHA1, 0),
    CB_CAP_HASH(CB_HMAC_SHA256, 0),
    CB_CAP_RSA(CB_RSA_PRIVATE, 0),
    CB_CAP_RSA(CB_RSA_PUBLIC, 0),
    CB_CAP_MODEXP(0),
};

/* All that an instance holds is the S-boxes. */
static cb_status ref_open(const cb_option *options, uint64_t option_count, cb_info *info,
                          void **instance, cb_error *error) {
    (void)options;
    (void)option_count;
    aes_sboxes *sboxes = malloc(sizeof *sboxes);
    if (!sboxes) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for the S-boxes");
    }
    aes_compute_sboxes(sboxes);
    *instance = sboxes;
    info->capabilities = capabilities;
    info->capability_count = CB_COUNT(capabilities);
    return CB_OK;
}

static size_t key_size(cb_op op) {
    switch (CB_OP_ALGORITHM(op)) {
    case CB_GHASH:
        return GHASH_BLOCK;
    case CB_HMAC_SHA1:
    case CB_HMAC_SHA256:
        return sizeof(hmac_key);
    case CB_RSA_PRIVATE:
        return sizeof(rsa_private_key);
    case CB_RSA_PUBLIC:
    case CB_MODEXP:
        return sizeof(power_key);
    default:
        return sizeof(aes_key);
    }
}

static void read_number(bignum *x, cb_bytes bytes) {
    bignum_from_bytes(x, bytes.data, (size_t)bytes.len);
}

static void read_power_key(power_key *key, cb_bytes modulus, cb_bytes exponent) {
    read_number(&key->modulus, modulus);
    read_number(&key->exponent, exponent);
}

static void read_private_key(rsa_private_key *key, const cb_key_material *material) {
    read_number(&key->p, material->p);
    read_number(&key->q, material->q);
    read_number(&key->dp, material->dp);
    read_number(&key->dq, material->dq);
    read_number(&key->qinv, material->qinv);
}

static cb_status ref_prepare_key(void *instance, cb_op op, const cb_key_material *material,
                                 void **key, cb_error *error) {
    *key = malloc(key_size(op));
    if (!*key) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for a key");
    }
    const uint8_t *secret = material->secret.data;
    const size_t secret_len = (size_t)material->secret.len;
    switch (CB_OP_ALGORITHM(op)) {
    case CB_GHASH:
        memcpy(*key, secret, GHASH_BLOCK);
        break;
    case CB_HMAC_SHA1:
        hmac_set_key(*key, &sha1, secret, secret_len);
        break;
    case CB_HMAC_SHA256:
        hmac_set_key(*key, &sha256, secret, secret_len);
        break;
    case CB_RSA_PRIVATE:
        read_private_key(*key, material);
        break;
    case CB_RSA_PUBLIC:
        read_power_key(*key, material->n, material->e);
        break;
    case CB_MODEXP:
        read_power_key(*key, material->n, material->d);
        break;
    default:
        aes_expand_key(*key, instance, secret, secret_len);
    }
    return CB_OK;
}

static void ref_free_key(void *instance, cb_op op, void *key) {
    (void)instance;
    cb_wipe(key, key_size(op));
    free(key);
}

static gcm_message gcm_message_of(const cb_task *task) {
    return (gcm_message){.iv = task->iv,
                         .iv_len = (size_t)task->iv_len,
                         .aad = task->aad,
                         .aad_len = (size_t)task->aad_len,
                         .in = task->in,
                         .len = (size_t)task->len,
                         .out = task->out};
}

static void run_ghash(const cb_task *task) {
    uint8_t y[GHASH_BLOCK];
    memcpy(y, task->iv, GHASH_BLOCK);
    ghash_update(y, task->key, task->in, (size_t)task->len);
    memcpy(task->out, y, GHASH_BLOCK);
}

static void run_task(cb_op op, cb_task *task) {
    const size_t len = (size_t)task->len;
    const gcm_message message = gcm_message_of(task);
    switch (CB_OP_ALGORITHM(op)) {
    case CB_AES_ECB_ENC:
        ecb_encrypt(task->key, task->in, len, task->out);
        break;
    case CB_AES_ECB_DEC:
        ecb_decrypt(task->key, task->in, len, task->out);
        break;
    case CB_AES_CBC_ENC:
        cbc_encrypt(task->key, task->iv, task->in, len, task->out);
        break;
    case CB_AES_CBC_DEC:
        cbc_decrypt(task->key, task->iv, task->in, len, task->out);
        break;
    case CB_AES_CTR:
        ctr_crypt(task->key, task->iv, AES_BLOCK, task->in, len, task->out);
        break;
    case CB_AES_GCM_ENC:
        gcm_encrypt(task->key, &message, task->tag);
        break;
    case CB_AES_GCM_DEC:
        gcm_decrypt(task->key, &message, task->tag);
        break;
    case CB_GHASH:
        run_ghash(task);
        break;
    case CB_SHA1:
        sha_digest(&sha1, task->in, len, task->out);
        break;
    case CB_SHA256:
        sha_digest(&sha256, task->in, len, task->out);
        break;
    case CB_HMAC_SHA1:
    case CB_HMAC_SHA256:
        hmac(task->key, task->in, len, task->out);
        break;
    case CB_RSA_PRIVATE:
        rsa_private(task->key, task->in, len, task->out);
        break;
    case CB_RSA_PUBLIC:
    case CB_MODEXP:
        modular_power(task->key, task->in, len, task->out, (CB_OP_BITS(op) + 7) / 8);
        break;
    default:
        task->status = CB_UNSUPPORTED;
    }
}

static cb_status ref_run(void *instance, cb_work *work, cb_error *error) {
    (void)instance;
    (void)error;
    for (uint64_t i = 0; i < work->count; i++) {
        run_task(work->op, &work->tasks[i]);
    }
    return CB_OK;
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "ref",
    .summary = "portable, readable C for every operation: the oracle",
    .open = ref_open,
    .close = free,
    .prepare_key = ref_prepare_key,
    .free_key = ref_free_key,
    .run = ref_run,
};
