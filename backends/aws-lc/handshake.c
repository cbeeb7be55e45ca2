#include "handshake.h"
#include "backends/handshake_sizes.h"
#include "backends/openssl/bignum.h"
#include "internal.h"

#include <openssl/bn.h>
#include <openssl/curve25519.h>
#include <openssl/ec_key.h>
#include <openssl/ecdsa.h>
#include <openssl/err.h>

/* Fails one task, and drops the reason that the library queued. */
static cb_status fail_task(cb_task *task, cb_status status) {
    ERR_clear_error();
    task->status = status;
    return CB_OK;
}

/* ---- X25519 ---------------------------------------------------------------------------------- */

static void run_x25519_base(cb_task *task) {
    uint8_t u[CURVE_BYTES];
    X25519_public_from_private(u, task->in);
    memcpy(task->out, u, sizeof u);
}

/* The call's only failure is a result of zero, which libcipherbed rejects. */
static void run_x25519(cb_task *task) {
    uint8_t u[CURVE_BYTES];
    (void)X25519(u, task->in, task->in + CURVE_BYTES);
    memcpy(task->out, u, sizeof u);
    cb_wipe(u, sizeof u);
}

/* ---- P-256 ----------------------------------------------------------------------------------- */

static cb_status run_p256_base(const row_call *call, cb_task *task) {
    const EC_GROUP *group = call->detail;
    ec_number scalar;
    ec_jacobian product;
    ec_affine point;
    const bool done =
        ec_scalar_from_bytes(group, &scalar, task->in, CURVE_BYTES) &&
        ec_point_mul_scalar_base(group, &product, &scalar) &&
        ec_jacobian_to_affine(group, &point, &product) &&
        ec_point_to_bytes(group, &point, POINT_CONVERSION_UNCOMPRESSED, task->out, POINT_BYTES);
    cb_wipe(&scalar, sizeof scalar);
    return status_of(done);
}

static cb_status run_p256_ecdh(const row_call *call, cb_task *task) {
    const EC_GROUP *group = call->detail;
    ec_affine affine;
    if (!ec_point_from_uncompressed(group, &affine, task->in + CURVE_BYTES, POINT_BYTES)) {
        return fail_task(task, CB_REJECTED);
    }
    ec_number scalar;
    ec_jacobian point, product;
    size_t written = 0;
    ec_affine_to_jacobian(group, &point, &affine);
    const bool done =
        ec_scalar_from_bytes(group, &scalar, task->in, CURVE_BYTES) &&
        ec_point_mul_scalar(group, &product, &point, &scalar) &&
        ec_get_x_coordinate_as_bytes(group, task->out, &written, CURVE_BYTES, &product);
    cb_wipe(&scalar, sizeof scalar);
    cb_wipe(&product, sizeof product);
    return status_of(done);
}

/* ---- ECDSA ----------------------------------------------------------------------------------- */

typedef struct signing_key {
    EC_KEY *key;
} signing_key;

static cb_status prepare_signing(const row_call *call, const cb_key_material *material,
                                 void *prepared) {
    EC_KEY *key = ((signing_key *)prepared)->key = EC_KEY_new();
    BIGNUM *d = BN_bin2bn(material->secret.data, CURVE_BYTES, NULL);
    const bool done =
        key && d && EC_KEY_set_group(key, call->detail) && EC_KEY_set_private_key(key, d);
    BN_clear_free(d);
    return status_of(done);
}

static void release_signing(const row_call *call, void *key) {
    (void)call;
    EC_KEY_free(((signing_key *)key)->key); /* wipes */
}

/* The call is ECDSA_do_sign without the drawing of the nonce. Its name warns of a nonce that is
 * known or repeated. It queues no error when r or s is 0. */
static cb_status run_sign(const row_call *call, cb_task *task) {
    (void)call;
    ECDSA_SIG *signature = ECDSA_sign_with_nonce_and_leak_private_key_for_testing(
        task->in, task->len, ((const signing_key *)task->key)->key, task->iv, CURVE_BYTES);
    if (!signature) {
        return ERR_peek_last_error() ? CB_DEVICE_ERROR : fail_task(task, CB_REJECTED);
    }
    const bool done = BN_bn2bin_padded(task->out, CURVE_BYTES, signature->r) &&
                      BN_bn2bin_padded(task->out + CURVE_BYTES, CURVE_BYTES, signature->s);
    ECDSA_SIG_free(signature);
    return status_of(done);
}

static cb_status run_verify(const row_call *call, cb_task *task) {
    const verifier *scratch = call->context;
    if (!EC_POINT_oct2point(call->detail, scratch->point, task->in, POINT_BYTES, NULL)) {
        return fail_task(task, CB_AUTH_FAILED);
    }
    const uint8_t *r = task->in + POINT_BYTES;
    if (!EC_KEY_set_public_key(scratch->key, scratch->point) ||
        !BN_bin2bn(r, CURVE_BYTES, scratch->signature->r) ||
        !BN_bin2bn(r + CURVE_BYTES, CURVE_BYTES, scratch->signature->s)) {
        return CB_DEVICE_ERROR;
    }
    if (!ECDSA_do_verify(task->in + DIGEST_OFFSET, task->len - DIGEST_OFFSET, scratch->signature,
                         scratch->key)) {
        return fail_task(task, CB_AUTH_FAILED);
    }
    task->status = CB_OK;
    return CB_OK;
}

/* ---- ML-KEM. The library's buffers must not overlap, so the shorter side is copied. ---------- */

static cb_status run_keygen(const row_call *call, cb_task *task) {
    (void)call;
    uint8_t seed[KEM_KEYGEN_BYTES];
    size_t ek_len = KEM_EK_BYTES, dk_len = KEM_DK_BYTES;
    memcpy(seed, task->in, sizeof seed);
    const int failed = ml_kem_768_keypair_deterministic(task->out, &ek_len,
                                                        task->out + KEM_EK_BYTES, &dk_len, seed);
    cb_wipe(seed, sizeof seed);
    return status_of(!failed);
}

static void run_encaps(cb_task *task) {
    uint8_t out[KEM_CIPHERTEXT_BYTES + KEM_SECRET_BYTES], *secret = out + KEM_CIPHERTEXT_BYTES;
    size_t ciphertext_len = KEM_CIPHERTEXT_BYTES, secret_len = KEM_SECRET_BYTES;
    if (ml_kem_768_encapsulate_deterministic(out, &ciphertext_len, secret, &secret_len, task->in,
                                             task->in + KEM_EK_BYTES) != 0) {
        task->status = CB_REJECTED;
        return;
    }
    memcpy(task->out, out, sizeof out);
    cb_wipe(secret, KEM_SECRET_BYTES);
}

static void run_decaps(cb_task *task) {
    uint8_t secret[KEM_SECRET_BYTES];
    size_t secret_len = sizeof secret;
    if (ml_kem_768_decapsulate(secret, &secret_len, task->in + KEM_DK_BYTES, task->in) != 0) {
        task->status = CB_REJECTED;
        return;
    }
    memcpy(task->out, secret, sizeof secret);
    cb_wipe(secret, sizeof secret);
}

/* ---- The rows -------------------------------------------------------------------------------- */

bool aws_lc_add_handshake_rows(row_table *table, verifier *scratch) {
    static const key_type key = {sizeof(signing_key), prepare_signing, release_signing};
    const EC_GROUP *p256 = EC_group_p256();
    const uint32_t flags = CB_CAP_CONSTANT_TIME;
    const row rows[] = {
        {CB_CAP_UNSIZED(CB_X25519_BASE, flags), NULL, .run_task = run_x25519_base},
        {CB_CAP_UNSIZED(CB_X25519, flags), NULL, .run_task = run_x25519},
        {CB_CAP_UNSIZED(CB_P256_BASE, flags), NULL, .try_task = run_p256_base, .detail = p256},
        {CB_CAP_UNSIZED(CB_P256_ECDH, flags), NULL, .try_task = run_p256_ecdh, .detail = p256},
        {CB_CAP_UNSIZED(CB_ECDSA_P256_SIGN, flags), &key, .try_task = run_sign, .detail = p256},
        {CB_CAP_UNSIZED(CB_ECDSA_P256_VERIFY, 0), NULL, .try_task = run_verify, .detail = p256},
        {CB_CAP_UNSIZED(CB_ML_KEM_768_KEYGEN, flags), NULL, .try_task = run_keygen},
        {CB_CAP_UNSIZED(CB_ML_KEM_768_ENCAPS, flags), NULL, .run_task = run_encaps},
        {CB_CAP_UNSIZED(CB_ML_KEM_768_DECAPS, flags), NULL, .run_task = run_decaps},
    };
    rows_add(table, scratch, rows, CB_COUNT(rows));
    *scratch = (verifier){EC_POINT_new(p256), EC_KEY_new(), ECDSA_SIG_new()};
    return scratch->point && scratch->key && scratch->signature &&
           EC_KEY_set_group(scratch->key, p256);
}

void aws_lc_release_verifier(verifier *scratch) {
    EC_POINT_free(scratch->point);
    EC_KEY_free(scratch->key);
    ECDSA_SIG_free(scratch->signature);
}
