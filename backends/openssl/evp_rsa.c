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

static cb_status prepare(const libcrypto *lib, cb_op op, const cb_key_material *material,
                         void **prepared, cb_error *error) {
    const bool is_private = CB_OP_ALGORITHM(op) == CB_RSA_PRIVATE;
    if (!is_private && !takes_public_exponent(CB_OP_BITS(op), material->n, material->e)) {
        return cb_fail(error, CB_UNSUPPORTED, "OpenSSL's EVP refuses so large a public exponent");
    }
    EVP_PKEY_CTX *context = *prepared = new_context(lib, material, is_private);
    const bool ready =
        context &&
        (is_private ? lib->EVP_PKEY_decrypt_init : lib->EVP_PKEY_encrypt_init)(context) > 0 &&
        lib->EVP_PKEY_CTX_set_rsa_padding(context, RSA_NO_PADDING) > 0;
    return ready ? CB_OK : CB_DEVICE_ERROR;
}

static void release(const libcrypto *lib, void *key) {
    lib->EVP_PKEY_CTX_free(key); /* wipes */
}

static bool run(const libcrypto *lib, cb_op op, cb_task *task) {
    size_t written = task->len;
    return (CB_OP_ALGORITHM(op) == CB_RSA_PRIVATE ? lib->EVP_PKEY_decrypt : lib->EVP_PKEY_encrypt)(
               task->key, task->out, &written, task->in, task->len) > 0 &&
           written == task->len;
}

const openssl_driver openssl_evp_rsa = {prepare, release, run};
