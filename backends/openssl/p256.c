/* P-256 and ECDSA by the EC_ calls. EVP would build a group and a key for every job. */
#include "adapter.h"
#include "backends/handshake_sizes.h"

static const p256_scratch *scratch_of(const row_call *call) {
    return &((const openssl_instance *)call->context)->p256;
}

/* Sets `product` to the scalar times `point`, or times the generator if that is NULL. */
static bool multiply(const libcrypto *lib, const p256_scratch *with, const uint8_t *scalar,
                     const EC_POINT *point) {
    return lib->bn.BN_bin2bn(scalar, CURVE_BYTES, with->scalar) &&
           lib->EC_POINT_mul(with->group, with->product, point ? NULL : with->scalar, point,
                             point ? with->scalar : NULL, with->pool);
}

static bool take_x(const libcrypto *lib, const p256_scratch *with) {
    return lib->EC_POINT_get_affine_coordinates(with->group, with->product, with->x, NULL,
                                                with->pool);
}

static bool write_number(const libcrypto *lib, const BIGNUM *number, uint8_t *out) {
    return lib->bn.BN_bn2binpad(number, out, CURVE_BYTES) == CURVE_BYTES;
}

static cb_status run_base(const row_call *call, cb_task *task) {
    const libcrypto *lib = lib_of(call);
    const p256_scratch *with = scratch_of(call);
    const bool done =
        multiply(lib, with, task->in, NULL) &&
        lib->EC_POINT_point2oct(with->group, with->product, POINT_CONVERSION_UNCOMPRESSED,
                                task->out, POINT_BYTES, with->pool) == POINT_BYTES;
    lib->BN_clear(with->scalar);
    return status_of(done);
}

/* Decoding a point checks its range, and that it is on the curve. */
static cb_status run_ecdh(const row_call *call, cb_task *task) {
    const libcrypto *lib = lib_of(call);
    const p256_scratch *with = scratch_of(call);
    if (!lib->EC_POINT_oct2point(with->group, with->point, task->in + CURVE_BYTES, POINT_BYTES,
                                 with->pool)) {
        return fail_task(lib, task, CB_REJECTED);
    }
    const bool done = multiply(lib, with, task->in, with->point) && take_x(lib, with) &&
                      write_number(lib, with->x, task->out);
    lib->BN_clear(with->scalar);
    lib->BN_clear(with->x);
    return status_of(done);
}

/* ---- ECDSA ----------------------------------------------------------------------------------- */

typedef struct signing_key {
    EC_KEY *key;
} signing_key;

static EC_KEY *new_key(const libcrypto *lib) {
    return lib->EC_KEY_new_by_curve_name_ex(lib->context, NULL, NID_X9_62_prime256v1);
}

/* No promise covers how OpenSSL turns random bytes into a nonce. One that lost a byte on the way
 * would give signatures that verify, and that reveal the key. */
static bool takes_nonces_whole(const libcrypto *lib, const p256_scratch *with, EC_KEY *key) {
    uint8_t nonce[CURVE_BYTES];
    for (size_t i = 0; i < sizeof nonce; i++) {
        nonce[i] = (uint8_t)(0xf0 - i);
    }
    BIGNUM *inverse = NULL, *r = NULL;
    lib->ERR_set_mark();
    const bool whole = nonce_set_up(lib, &with->nonces, key, nonce, &inverse, &r) &&
                       multiply(lib, with, nonce, NULL) && take_x(lib, with) &&
                       lib->BN_cmp(r, with->x) == 0;
    lib->ERR_pop_to_mark();
    nonce_source_leave_thread(lib, &with->nonces);
    lib->BN_clear_free(inverse);
    lib->BN_clear_free(r);
    return whole;
}

static cb_status prepare_signing(const row_call *call, const cb_key_material *material,
                                 void *prepared) {
    const libcrypto *lib = lib_of(call);
    EC_KEY *key = ((signing_key *)prepared)->key = new_key(lib);
    if (!key || !lib->EC_KEY_oct2priv(key, material->secret.data, CURVE_BYTES)) {
        return CB_DEVICE_ERROR;
    }
    return takes_nonces_whole(lib, scratch_of(call), key)
               ? CB_OK
               : cb_fail(call->error, CB_UNSUPPORTED, "this OpenSSL cannot be given a nonce");
}

static void release_signing(const row_call *call, void *key) {
    lib_of(call)->EC_KEY_free(((signing_key *)key)->key); /* wipes */
}

static cb_status sign(const row_call *call, cb_task *task) {
    const libcrypto *lib = lib_of(call);
    EC_KEY *key = ((const signing_key *)task->key)->key;
    BIGNUM *inverse = NULL, *x = NULL;
    ECDSA_SIG *signature = nonce_set_up(lib, &scratch_of(call)->nonces, key, task->iv, &inverse, &x)
                               ? lib->ECDSA_do_sign_ex(task->in, (int)task->len, inverse, x, key)
                               : NULL;
    lib->BN_clear_free(inverse);
    lib->BN_clear_free(x);
    if (!signature) {
        const bool s_is_zero =
            ERR_GET_REASON(lib->ERR_peek_last_error()) == EC_R_NEED_NEW_SETUP_VALUES;
        return s_is_zero ? fail_task(lib, task, CB_REJECTED) : CB_DEVICE_ERROR;
    }
    const BIGNUM *r = NULL, *s = NULL;
    lib->ECDSA_SIG_get0(signature, &r, &s);
    const bool done =
        write_number(lib, r, task->out) && write_number(lib, s, task->out + CURVE_BYTES);
    lib->ECDSA_SIG_free(signature);
    return status_of(done);
}

static cb_status run_sign(const row_call *call, cb_work *work) {
    cb_status status = CB_OK;
    for (uint64_t i = 0; i < work->count && status == CB_OK; i++) {
        status = sign(call, &work->tasks[i]);
    }
    nonce_source_leave_thread(lib_of(call), &scratch_of(call)->nonces);
    return status;
}

/* The call gives -1, as for an error, when its sum is the point at infinity. */
static cb_status run_verify(const row_call *call, cb_task *task) {
    const libcrypto *lib = lib_of(call);
    const p256_scratch *with = scratch_of(call);
    const uint8_t *r = task->in + POINT_BYTES;
    if (!lib->bn.BN_bin2bn(r, CURVE_BYTES, with->r) ||
        !lib->bn.BN_bin2bn(r + CURVE_BYTES, CURVE_BYTES, with->s)) {
        return CB_DEVICE_ERROR;
    }
    if (!lib->EC_KEY_oct2key(with->public_key, task->in, POINT_BYTES, with->pool) ||
        lib->ECDSA_do_verify(task->in + DIGEST_OFFSET, (int)task->len - DIGEST_OFFSET,
                             with->signature, with->public_key) != 1) {
        return fail_task(lib, task, CB_AUTH_FAILED);
    }
    task->status = CB_OK;
    return CB_OK;
}

/* ---- The rows -------------------------------------------------------------------------------- */

static bool make_signature(const libcrypto *lib, p256_scratch *with) {
    with->signature = lib->ECDSA_SIG_new();
    with->r = lib->BN_secure_new();
    with->s = lib->BN_secure_new();
    if (with->signature && lib->ECDSA_SIG_set0(with->signature, with->r, with->s)) {
        return true;
    }
    lib->BN_clear_free(with->r);
    lib->BN_clear_free(with->s);
    return false;
}

static bool make_scratch(const libcrypto *lib, p256_scratch *with) {
    with->public_key = new_key(lib);
    with->pool = lib->BN_CTX_new_ex(lib->context);
    if (!with->public_key || !with->pool) {
        return false;
    }
    with->group = lib->EC_KEY_get0_group(with->public_key);
    with->point = lib->EC_POINT_new(with->group);
    with->product = lib->EC_POINT_new(with->group);
    lib->bn.BN_CTX_start(with->pool);
    with->scalar = lib->bn.BN_CTX_get(with->pool);
    with->x = lib->bn.BN_CTX_get(with->pool); /* NULL if the one before was */
    if (!with->point || !with->product || !with->x) {
        return false;
    }
    lib->bn.BN_set_flags(with->scalar, BN_FLG_CONSTTIME);
    return make_signature(lib, with) && nonce_source_open(lib, &with->nonces);
}

/* Reading a BIGNUM skips its leading zero bytes, so none of these is strictly constant-time. */
bool openssl_add_p256_rows(openssl_instance *self) {
    static const key_type key = {sizeof(signing_key), prepare_signing, release_signing};
    static const row rows[] = {
        {CB_CAP_UNSIZED(CB_P256_BASE, 0), NULL, .try_task = run_base},
        {CB_CAP_UNSIZED(CB_P256_ECDH, 0), NULL, .try_task = run_ecdh},
        {CB_CAP_UNSIZED(CB_ECDSA_P256_SIGN, 0), &key, .run = run_sign},
        {CB_CAP_UNSIZED(CB_ECDSA_P256_VERIFY, 0), NULL, .try_task = run_verify},
    };
    if (!self->lib.has_p256_calls) {
        return true;
    }
    rows_add(&self->table, self, rows, CB_COUNT(rows));
    return make_scratch(&self->lib, &self->p256);
}

void openssl_release_p256(openssl_instance *self) {
    const libcrypto *lib = &self->lib;
    const p256_scratch *with = &self->p256;
    if (lib->has_p256_calls) {
        lib->ECDSA_SIG_free(with->signature);
        nonce_source_close(lib, &with->nonces);
        lib->EC_POINT_clear_free(with->product);
        lib->EC_POINT_clear_free(with->point);
        lib->bn.BN_CTX_free(with->pool);
        lib->EC_KEY_free(with->public_key);
    }
}
