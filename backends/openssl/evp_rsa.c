/* RSA as an application gets it: EVP_PKEY without padding, but with blinding and a fault check. */
#include "adapter.h"

#include <openssl/core_names.h>

#define PUBLIC_FIELDS 2
#define PRIVATE_FIELDS 8

/* Secure numbers make parameters that OSSL_PARAM_free wipes. */
static OSSL_PARAM *key_parameters(const libcrypto *lib, const cb_key_material *material,
                                  int field_count) {
    const struct {
        const char *name;
        cb_bytes value;
    } fields[PRIVATE_FIELDS] = {
        {OSSL_PKEY_PARAM_RSA_N, material->n},
        {OSSL_PKEY_PARAM_RSA_E, material->e},
        {OSSL_PKEY_PARAM_RSA_D, material->d},
        {OSSL_PKEY_PARAM_RSA_FACTOR1, material->p},
        {OSSL_PKEY_PARAM_RSA_FACTOR2, material->q},
        {OSSL_PKEY_PARAM_RSA_EXPONENT1, material->dp},
        {OSSL_PKEY_PARAM_RSA_EXPONENT2, material->dq},
        {OSSL_PKEY_PARAM_RSA_COEFFICIENT1, material->qinv},
    };
    BIGNUM *numbers[PRIVATE_FIELDS] = {0};
    OSSL_PARAM_BLD *builder = lib->OSSL_PARAM_BLD_new();
    bool built = builder != NULL;
    for (int i = 0; built && i < field_count; i++) {
        numbers[i] = lib->BN_secure_new();
        built = numbers[i] &&
                lib->bn.BN_bin2bn(fields[i].value.data, (int)fields[i].value.len, numbers[i]) &&
                lib->OSSL_PARAM_BLD_push_BN(builder, fields[i].name, numbers[i]);
    }
    OSSL_PARAM *parameters = built ? lib->OSSL_PARAM_BLD_to_param(builder) : NULL;
    for (int i = 0; i < field_count; i++) {
        lib->BN_clear_free(numbers[i]);
    }
    lib->OSSL_PARAM_BLD_free(builder);
    return parameters;
}

static EVP_PKEY_CTX *new_context(const libcrypto *lib, const cb_key_material *material,
                                 bool is_private) {
    OSSL_PARAM *parameters =
        key_parameters(lib, material, is_private ? PRIVATE_FIELDS : PUBLIC_FIELDS);
    EVP_PKEY_CTX *importer = lib->EVP_PKEY_CTX_new_from_name(lib->context, "RSA", NULL);
    EVP_PKEY *key = NULL;
    EVP_PKEY_CTX *context = NULL;
    if (parameters && importer && lib->EVP_PKEY_fromdata_init(importer) > 0 &&
        lib->EVP_PKEY_fromdata(importer, &key, is_private ? EVP_PKEY_KEYPAIR : EVP_PKEY_PUBLIC_KEY,
                               parameters) > 0) {
        context = lib->EVP_PKEY_CTX_new_from_pkey(lib->context, key, NULL);
    }
    lib->EVP_PKEY_free(key);
    lib->EVP_PKEY_CTX_free(importer);
    lib->OSSL_PARAM_free(parameters);
    return context;
}

static bool takes_public_exponent(uint32_t bits, cb_bytes n, cb_bytes e) {
    if (bits > OPENSSL_RSA_SMALL_MODULUS_BITS) {
        return 8 * e.len <= OPENSSL_RSA_MAX_PUBEXP_BITS;
    }
    return e.len < n.len || (e.len == n.len && memcmp(e.data, n.data, n.len) < 0);
}

typedef struct rsa_key {
    EVP_PKEY_CTX *context;
    __typeof__(EVP_PKEY_encrypt) *raise; /* or EVP_PKEY_decrypt */
} rsa_key;

static cb_status start(const libcrypto *lib, EVP_PKEY_CTX *context, int (*init)(EVP_PKEY_CTX *)) {
    return status_of(context && init(context) > 0 &&
                     lib->EVP_PKEY_CTX_set_rsa_padding(context, RSA_NO_PADDING) > 0);
}

static cb_status prepare_private(const row_call *call, const cb_key_material *material,
                                 void *prepared) {
    const libcrypto *lib = lib_of(call);
    rsa_key *key = prepared;
    *key = (rsa_key){new_context(lib, material, true), lib->EVP_PKEY_decrypt};
    return start(lib, key->context, lib->EVP_PKEY_decrypt_init);
}

static cb_status prepare_public(const row_call *call, const cb_key_material *material,
                                void *prepared) {
    if (!takes_public_exponent(CB_OP_BITS(call->op), material->n, material->e)) {
        return cb_fail(call->error, CB_UNSUPPORTED,
                       "OpenSSL's EVP refuses so large a public exponent");
    }
    const libcrypto *lib = lib_of(call);
    rsa_key *key = prepared;
    *key = (rsa_key){new_context(lib, material, false), lib->EVP_PKEY_encrypt};
    return start(lib, key->context, lib->EVP_PKEY_encrypt_init);
}

static void release(const row_call *call, void *key) {
    lib_of(call)->EVP_PKEY_CTX_free(((rsa_key *)key)->context); /* wipes */
}

static cb_status run(const row_call *call, cb_task *task) {
    (void)call;
    const rsa_key *key = task->key;
    size_t written = task->len;
    return status_of(key->raise(key->context, task->out, &written, task->in, task->len) > 0 &&
                     written == task->len);
}

void openssl_add_evp_rsa_rows(openssl_instance *self) {
    static const key_type private_key = {sizeof(rsa_key), prepare_private, release};
    static const key_type public_key = {sizeof(rsa_key), prepare_public, release};
    static const row rows[] = {
        {CB_CAP_RSA(CB_RSA_PRIVATE, 0), &private_key, .try_task = run},
        {CB_CAP_RSA(CB_RSA_PUBLIC, 0), &public_key, .try_task = run},
    };
    rows_add(&self->table, self, rows, CB_COUNT(rows));
}
