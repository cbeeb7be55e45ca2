/* X25519 and ML-KEM, which OpenSSL exports only through EVP_PKEY. A job imports its key. */
#include "adapter.h"
#include "backends/handshake_sizes.h"
#include "backends/race.h"

#include <openssl/core_names.h>

#define PUBLIC OSSL_PKEY_PARAM_PUB_KEY
#define PRIVATE OSSL_PKEY_PARAM_PRIV_KEY

/* OpenSSL only reads these, though a parameter's pointer is not const. */
#define BYTES(name, bytes, len) OSSL_PARAM_octet_string(name, (void *)(bytes), len)
#define PARAMETERS(...) ((OSSL_PARAM[]){__VA_ARGS__, OSSL_PARAM_END})

static const exchange_scratch *scratch_of(const row_call *call) {
    return &((const openssl_instance *)call->context)->exchange;
}

/* NULL if the key is refused. */
static EVP_PKEY *import(const libcrypto *lib, EVP_PKEY_CTX *importer, OSSL_PARAM *parts) {
    EVP_PKEY *key = NULL;
    return lib->EVP_PKEY_fromdata(importer, &key, EVP_PKEY_KEYPAIR, parts) > 0 ? key : NULL;
}

/* These two take over the key, which may be NULL. Freeing a key wipes it. */
static EVP_PKEY_CTX *context_for(const libcrypto *lib, EVP_PKEY *key) {
    EVP_PKEY_CTX *context = key ? lib->EVP_PKEY_CTX_new_from_pkey(lib->context, key, NULL) : NULL;
    lib->EVP_PKEY_free(key);
    return context;
}

static bool export(const libcrypto *lib, EVP_PKEY *key, const char *part, uint8_t *out,
                   size_t len) {
    size_t written = 0;
    const bool done = key && lib->EVP_PKEY_get_octet_string_param(key, part, out, len, &written);
    lib->EVP_PKEY_free(key);
    return done && written == len;
}

/* ---- X25519 ---------------------------------------------------------------------------------- */

static const uint8_t base_point[CURVE_BYTES] = {9};

/* Given a private key alone, the import would work out the public key, which doubles the cost.
 * Nothing reads the one that is given here. A result of zero makes the last call fail. */
static cb_status derive(const row_call *call, cb_task *task, const uint8_t *u) {
    const libcrypto *lib = lib_of(call);
    const exchange_scratch *with = scratch_of(call);
    EVP_PKEY_CTX *context =
        context_for(lib, import(lib, with->x25519_importer,
                                PARAMETERS(BYTES(PRIVATE, task->in, CURVE_BYTES),
                                           BYTES(PUBLIC, base_point, CURVE_BYTES))));
    const bool ready =
        context && lib->EVP_PKEY_derive_init(context) > 0 &&
        lib->EVP_PKEY_set1_encoded_public_key(with->x25519_peer, u, CURVE_BYTES) > 0 &&
        lib->EVP_PKEY_derive_set_peer_ex(context, with->x25519_peer, false) > 0;
    size_t written = CURVE_BYTES;
    if (ready && lib->EVP_PKEY_derive(context, task->out, &written) <= 0) {
        (void)fail_task(lib, task, CB_REJECTED);
    }
    lib->EVP_PKEY_CTX_free(context);
    return status_of(ready);
}

static cb_status run_x25519(const row_call *call, cb_task *task) {
    return derive(call, task, task->in + CURVE_BYTES);
}

enum { BY_TABLES = 1, BY_LADDER };

static cb_status multiply_base(const row_call *call, cb_task *task, int way) {
    if (way == BY_LADDER) {
        return derive(call, task, base_point);
    }
    const libcrypto *lib = lib_of(call);
    EVP_PKEY *key = import(lib, scratch_of(call)->x25519_importer,
                           PARAMETERS(BYTES(PRIVATE, task->in, CURVE_BYTES)));
    return status_of(export(lib, key, PUBLIC, task->out, CURVE_BYTES));
}

static bool base_turn(void *call, int way) {
    uint8_t u[CURVE_BYTES];
    return multiply_base(call, &(cb_task){.in = base_point, .out = u}, BY_TABLES + way) == CB_OK;
}

/* OpenSSL's tables have only C, and its ladder has assembly. Either can be the faster. */
static cb_status run_x25519_base(const row_call *call, cb_task *task) {
    int *way = &((openssl_instance *)call->context)->exchange.base_way;
    if (*way == 0) {
        row_call copy = *call;
        int64_t ns[2];
        if (!race(base_turn, &copy, ns)) {
            return CB_DEVICE_ERROR;
        }
        *way = ns[0] <= ns[1] ? BY_TABLES : BY_LADDER;
    }
    return multiply_base(call, task, *way);
}

static bool add_x25519_rows(openssl_instance *self) {
    static const row rows[] = {
        {CB_CAP_UNSIZED(CB_X25519_BASE, CB_CAP_CONSTANT_TIME), NULL, .try_task = run_x25519_base},
        {CB_CAP_UNSIZED(CB_X25519, CB_CAP_CONSTANT_TIME), NULL, .try_task = run_x25519},
    };
    rows_add(&self->table, self, rows, CB_COUNT(rows));
    exchange_scratch *with = &self->exchange;
    if (self->lib.EVP_PKEY_fromdata_init(with->x25519_importer) > 0) {
        with->x25519_peer = import(&self->lib, with->x25519_importer,
                                   PARAMETERS(BYTES(PUBLIC, base_point, CURVE_BYTES)));
    }
    return with->x25519_peer != NULL;
}

/* ---- ML-KEM ---------------------------------------------------------------------------------- */

static cb_status run_keygen(const row_call *call, cb_task *task) {
    const libcrypto *lib = lib_of(call);
    EVP_PKEY_CTX *generator = scratch_of(call)->kem_generator;
    EVP_PKEY *key = NULL;
    uint8_t *dk = task->out + KEM_EK_BYTES;
    if (lib->EVP_PKEY_CTX_set_params(generator,
                                     PARAMETERS(BYTES("seed", task->in, KEM_KEYGEN_BYTES))) <= 0 ||
        lib->EVP_PKEY_generate(generator, &key) <= 0 ||
        !export(lib, key, PRIVATE, dk, KEM_DK_BYTES)) {
        return CB_DEVICE_ERROR;
    }
    memcpy(task->out, dk + KEM_EK_OFFSET, KEM_EK_BYTES);
    return CB_OK;
}

static cb_status run_encaps(const row_call *call, cb_task *task) {
    const libcrypto *lib = lib_of(call);
    EVP_PKEY *key = import(lib, scratch_of(call)->kem_importer,
                           PARAMETERS(BYTES(PUBLIC, task->in, KEM_EK_BYTES)));
    if (!key) {
        return fail_task(lib, task, CB_REJECTED);
    }
    EVP_PKEY_CTX *context = context_for(lib, key);
    size_t ciphertext_len = KEM_CIPHERTEXT_BYTES, secret_len = KEM_SECRET_BYTES;
    const bool done =
        context &&
        lib->EVP_PKEY_encapsulate_init(
            context, PARAMETERS(BYTES("ikme", task->in + KEM_EK_BYTES, KEM_SEED_BYTES))) > 0 &&
        lib->EVP_PKEY_encapsulate(context, task->out, &ciphertext_len,
                                  task->out + KEM_CIPHERTEXT_BYTES, &secret_len) > 0;
    lib->EVP_PKEY_CTX_free(context);
    return status_of(done);
}

/* FIPS 203 checks only the key's hash. OpenSSL also refuses a coefficient that is not reduced. */
static cb_status explain_refusal(const row_call *call, cb_task *task) {
    const libcrypto *lib = lib_of(call);
    uint8_t hash[KEM_HASH_BYTES];
    if (!lib->EVP_Q_digest(lib->context, "SHA3-256", NULL, task->in + KEM_EK_OFFSET, KEM_EK_BYTES,
                           hash, NULL)) {
        return CB_DEVICE_ERROR;
    }
    if (memcmp(hash, task->in + KEM_HASH_OFFSET, sizeof hash) != 0) {
        return fail_task(lib, task, CB_REJECTED);
    }
    return fail_task(lib, task,
                     cb_fail(call->error, CB_UNSUPPORTED,
                             "OpenSSL refuses a decapsulation key with a coefficient past 3328"));
}

static cb_status run_decaps(const row_call *call, cb_task *task) {
    const libcrypto *lib = lib_of(call);
    EVP_PKEY *key = import(lib, scratch_of(call)->kem_importer,
                           PARAMETERS(BYTES(PRIVATE, task->in, KEM_DK_BYTES)));
    if (!key) {
        return explain_refusal(call, task);
    }
    EVP_PKEY_CTX *context = context_for(lib, key);
    size_t secret_len = KEM_SECRET_BYTES;
    const bool done = context && lib->EVP_PKEY_decapsulate_init(context, NULL) > 0 &&
                      lib->EVP_PKEY_decapsulate(context, task->out, &secret_len,
                                                task->in + KEM_DK_BYTES, KEM_CIPHERTEXT_BYTES) > 0;
    lib->EVP_PKEY_CTX_free(context);
    return status_of(done);
}

static bool add_kem_rows(openssl_instance *self) {
    static const row rows[] = {
        {CB_CAP_UNSIZED(CB_ML_KEM_768_KEYGEN, CB_CAP_CONSTANT_TIME), NULL, .try_task = run_keygen},
        {CB_CAP_UNSIZED(CB_ML_KEM_768_ENCAPS, CB_CAP_CONSTANT_TIME), NULL, .try_task = run_encaps},
        {CB_CAP_UNSIZED(CB_ML_KEM_768_DECAPS, CB_CAP_CONSTANT_TIME), NULL, .try_task = run_decaps},
    };
    rows_add(&self->table, self, rows, CB_COUNT(rows));
    const libcrypto *lib = &self->lib;
    exchange_scratch *with = &self->exchange;
    with->kem_generator = lib->EVP_PKEY_CTX_new_from_name(lib->context, "ML-KEM-768", NULL);

    /* By default, importing a private key tests it with a whole encapsulation and decapsulation. */
    return with->kem_generator && lib->EVP_PKEY_keygen_init(with->kem_generator) > 0 &&
           lib->EVP_PKEY_fromdata_init(with->kem_importer) > 0 &&
           lib->OSSL_PROVIDER_add_conf_parameter &&
           lib->OSSL_PROVIDER_add_conf_parameter(lib->provider, "ml-kem.import_pct_type", "none");
}

bool openssl_add_exchange_rows(openssl_instance *self) {
    const libcrypto *lib = &self->lib;
    exchange_scratch *with = &self->exchange;
    lib->ERR_set_mark();
    with->x25519_importer = lib->EVP_PKEY_CTX_new_from_name(lib->context, "X25519", NULL);
    with->kem_importer = lib->EVP_PKEY_CTX_new_from_name(lib->context, "ML-KEM-768", NULL);
    lib->ERR_pop_to_mark();
    return (!with->x25519_importer || add_x25519_rows(self)) &&
           (!with->kem_importer || add_kem_rows(self));
}

void openssl_release_exchange(openssl_instance *self) {
    const libcrypto *lib = &self->lib;
    lib->EVP_PKEY_free(self->exchange.x25519_peer);
    lib->EVP_PKEY_CTX_free(self->exchange.x25519_importer);
    lib->EVP_PKEY_CTX_free(self->exchange.kem_importer);
    lib->EVP_PKEY_CTX_free(self->exchange.kem_generator);
}
