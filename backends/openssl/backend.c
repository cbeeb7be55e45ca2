/* OpenSSL's libcrypto. Each instance has a library context of its own that holds only the default
 * provider, so neither openssl.cnf nor a provider that the process has loaded is consulted. */
#include "adapter.h"

#include <openssl/err.h>
#include <openssl/provider.h>
#include <stdlib.h>

#define CAPABILITY_COUNT 14

typedef struct openssl_instance {
    OSSL_LIB_CTX *library;
    OSSL_PROVIDER *provider;
    EVP_MD *sha1, *sha256;
    EVP_MD_CTX *digest;
    const openssl_driver *rsa;
    cb_capability capabilities[CAPABILITY_COUNT];
    cb_fact facts[2];
} openssl_instance;

static cb_status library_failure(cb_error *error) {
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    return cb_fail(error, CB_DEVICE_ERROR, "OpenSSL failed: %s", reason ? reason : "no reason");
}

static const openssl_driver *driver_for(const openssl_instance *self, cb_op op) {
    switch (CB_OP_ALGORITHM(op)) {
    case CB_AES_GCM_ENC:
    case CB_AES_GCM_DEC:
        return &openssl_gcm;
    case CB_HMAC_SHA1:
    case CB_HMAC_SHA256:
        return &openssl_hmac;
    case CB_RSA_PRIVATE:
    case CB_RSA_PUBLIC:
        return self->rsa;
    case CB_MODEXP:
        return &openssl_bignum;
    default:
        return &openssl_block_modes;
    }
}

static cb_status prepare_key(void *instance, cb_op op, const cb_key_material *material,
                             void **prepared, cb_error *error) {
    const openssl_instance *self = instance;
    const openssl_driver *driver = driver_for(self, op);
    void *key = NULL;
    const cb_status status = driver->prepare(self->library, op, material, &key, error);
    if (status == CB_OK) {
        *prepared = key;
    } else if (key) {
        driver->release(key);
    }
    return status == CB_DEVICE_ERROR ? library_failure(error) : status;
}

static void free_key(void *instance, cb_op op, void *key) {
    driver_for(instance, op)->release(key);
}

static bool hash(EVP_MD_CTX *digest, const EVP_MD *method, cb_task *task) {
    return EVP_DigestInit_ex2(digest, method, NULL) &&
           EVP_DigestUpdate(digest, task->in, task->len) &&
           EVP_DigestFinal_ex(digest, task->out, NULL);
}

static cb_status run(void *instance, cb_work *work, cb_error *error) {
    const openssl_instance *self = instance;
    const uint32_t algorithm = CB_OP_ALGORITHM(work->op);
    const openssl_driver *driver = driver_for(self, work->op);
    const EVP_MD *method = algorithm == CB_SHA1     ? self->sha1
                           : algorithm == CB_SHA256 ? self->sha256
                                                    : NULL;
    for (cb_task *task = work->tasks; task < work->tasks + work->count; task++) {
        if (!(method ? hash(self->digest, method, task) : driver->run(work->op, task))) {
            return library_failure(error);
        }
        if (task->status == CB_UNSUPPORTED) {
            cb_fail(error, CB_UNSUPPORTED, "OpenSSL refuses so long a GCM IV");
        }
    }
    return CB_OK;
}

/* Without these instructions OpenSSL may fall back on lookup tables. Its environment variable can
 * hide them, and it has no call that tells what it chose. */
static uint32_t aes_flags(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("aes") && __builtin_cpu_supports("pclmul") &&
        !getenv("OPENSSL_ia32cap")) {
        return CB_CAP_CONSTANT_TIME;
    }
#endif
    return 0;
}

/* BIGNUMs drop their leading zero words, so RSA and modexp are not strictly constant-time. */
static void list_capabilities(openssl_instance *self) {
    const uint32_t aes = aes_flags();
    const cb_capability list[] = {
        CB_CAP_AES_UNAUTHENTICATED(aes),
        CB_CAP_AES(CB_AES_GCM_ENC, aes),
        CB_CAP_AES(CB_AES_GCM_DEC, aes | CB_CAP_COMPARES_TAG),
        CB_CAP_HASH(CB_SHA1, CB_CAP_CONSTANT_TIME),
        CB_CAP_HASH(CB_SHA256, CB_CAP_CONSTANT_TIME),
        CB_CAP_HASH(CB_HMAC_SHA1, CB_CAP_CONSTANT_TIME),
        CB_CAP_HASH(CB_HMAC_SHA256, CB_CAP_CONSTANT_TIME),
        CB_CAP_RSA(CB_RSA_PRIVATE, 0),
        CB_CAP_RSA(CB_RSA_PUBLIC, 0),
        CB_CAP_MODEXP(0),
    };
    _Static_assert(sizeof list == sizeof self->capabilities, "CAPABILITY_COUNT is out of date");
    memcpy(self->capabilities, list, sizeof list);
}

static void close_openssl(void *instance) {
    openssl_instance *self = instance;
    EVP_MD_CTX_free(self->digest);
    EVP_MD_free(self->sha1);
    EVP_MD_free(self->sha256);
    if (self->provider) {
        OSSL_PROVIDER_unload(self->provider);
    }
    OSSL_LIB_CTX_free(self->library);
    free(self);
}

static bool load_library(openssl_instance *self) {
    self->library = OSSL_LIB_CTX_new();
    self->provider = self->library ? OSSL_PROVIDER_load(self->library, "default") : NULL;
    if (!self->provider) {
        return false;
    }
    self->sha1 = EVP_MD_fetch(self->library, "SHA1", NULL);
    self->sha256 = EVP_MD_fetch(self->library, "SHA256", NULL);
    self->digest = EVP_MD_CTX_new();
    return self->sha1 && self->sha256 && self->digest;
}

static cb_status open_openssl(const cb_option *options, uint64_t option_count, cb_info *info,
                              void **instance, cb_error *error) {
    const char *rsa = cb_option_value(options, option_count, "rsa", "bare");
    const bool evp = strcmp(rsa, "evp") == 0;
    if (!evp && strcmp(rsa, "bare") != 0) {
        return cb_fail(error, CB_BAD_ARGUMENT, "rsa must be bare or evp, not '%s'", rsa);
    }
    openssl_instance *self = calloc(1, sizeof *self);
    if (!self) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for the openssl backend");
    }
    if (!load_library(self)) {
        const cb_status status = library_failure(error);
        close_openssl(self);
        return status;
    }
    self->rsa = evp ? &openssl_evp_rsa : &openssl_bignum;
    list_capabilities(self);
    self->facts[0] = (cb_fact){"library", OpenSSL_version(OPENSSL_VERSION)};
    self->facts[1] = (cb_fact){"rsa", evp ? "evp: with OpenSSL's blinding and fault check"
                                          : "bare: no blinding or fault check"};
    info->capabilities = self->capabilities;
    info->capability_count = CB_COUNT(self->capabilities);
    info->facts = self->facts;
    info->fact_count = CB_COUNT(self->facts);
    *instance = self;
    return CB_OK;
}

static const cb_option_help option_help[] = {
    {"rsa", "bare|evp", "evp adds OpenSSL's own blinding and fault check (default: bare)"},
};

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "openssl",
    .summary = "OpenSSL's libcrypto, with its default provider",
    .options = option_help,
    .option_count = CB_COUNT(option_help),
    .open = open_openssl,
    .close = close_openssl,
    .prepare_key = prepare_key,
    .free_key = free_key,
    .run = run,
};
