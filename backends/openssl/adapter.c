/* Each instance has a library context of its own that holds only the default provider, so neither
 * openssl.cnf nor a provider that the process has loaded is consulted. */
#include "adapter.h"

#include <stdlib.h>

#define CAPABILITY_COUNT 14

typedef struct openssl_instance {
    libcrypto lib;
    EVP_MD *sha1, *sha256;
    EVP_MD_CTX *digest;
    bool evp_rsa;
    cb_capability capabilities[CAPABILITY_COUNT];
    cb_fact facts[2];
} openssl_instance;

/* NULL for the operations that bignum.c runs. */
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
        return self->evp_rsa ? &openssl_evp_rsa : NULL;
    case CB_MODEXP:
        return NULL;
    default:
        return &openssl_block_modes;
    }
}

cb_status openssl_prepare_key(void *instance, cb_op op, const cb_key_material *material,
                              void **prepared, cb_error *error) {
    const openssl_instance *self = instance;
    const openssl_driver *driver = driver_for(self, op);
    void *key = NULL;
    cb_status status = CB_DEVICE_ERROR;
    if (driver) {
        status = driver->prepare(&self->lib, op, material, &key, error);
    } else if (bignum_prepare(&self->lib.bn, op, material, &key)) {
        status = CB_OK;
    }
    if (status == CB_OK) {
        *prepared = key;
    } else if (key) {
        openssl_free_key(instance, op, key);
    }
    return status == CB_DEVICE_ERROR ? libcrypto_failure(&self->lib, error) : status;
}

void openssl_free_key(void *instance, cb_op op, void *key) {
    const openssl_instance *self = instance;
    const openssl_driver *driver = driver_for(self, op);
    if (driver) {
        driver->release(&self->lib, key);
    } else {
        bignum_release(&self->lib.bn, key);
    }
}

static bool hash(const libcrypto *lib, EVP_MD_CTX *digest, const EVP_MD *method, cb_task *task) {
    return lib->EVP_DigestInit_ex2(digest, method, NULL) &&
           lib->EVP_DigestUpdate(digest, task->in, task->len) &&
           lib->EVP_DigestFinal_ex(digest, task->out, NULL);
}

cb_status openssl_run(void *instance, cb_work *work, cb_error *error) {
    const openssl_instance *self = instance;
    const libcrypto *lib = &self->lib;
    const openssl_driver *driver = driver_for(self, work->op);
    if (!driver) {
        return bignum_run(&lib->bn, work) ? CB_OK : libcrypto_failure(lib, error);
    }
    const uint32_t algorithm = CB_OP_ALGORITHM(work->op);
    const EVP_MD *method = algorithm == CB_SHA1     ? self->sha1
                           : algorithm == CB_SHA256 ? self->sha256
                                                    : NULL;
    for (cb_task *task = work->tasks; task < work->tasks + work->count; task++) {
        if (!(method ? hash(lib, self->digest, method, task) : driver->run(lib, work->op, task))) {
            return libcrypto_failure(lib, error);
        }
        if (task->status == CB_UNSUPPORTED) {
            cb_fail(error, CB_UNSUPPORTED, "OpenSSL refuses so long a GCM IV");
        }
    }
    return CB_OK;
}

static bool has_features(const char *settings, const char *name, uint64_t wanted) {
    return settings && strncmp(settings, name, strlen(name)) == 0 &&
           (strtoull(settings + strlen(name), NULL, 16) & wanted) == wanted;
}

/* Without the AES and carry-less instructions OpenSSL may fall back on lookup tables. The library
 * is asked, since its environment variable can hide them, and it may be built without assembly. */
static uint32_t aes_flags(const libcrypto *lib) {
    const uint64_t aesni = UINT64_C(1) << 57, pclmulqdq = UINT64_C(1) << 33;
    const uint64_t arm_aes = 1U << 2, arm_pmull = 1U << 5;
    const char *settings = lib->OPENSSL_info(OPENSSL_INFO_CPU_SETTINGS);
    return has_features(settings, "OPENSSL_ia32cap=", aesni | pclmulqdq) ||
                   has_features(settings, "OPENSSL_armcap=", arm_aes | arm_pmull)
               ? CB_CAP_CONSTANT_TIME
               : 0;
}

/* BIGNUMs drop their leading zero words, so RSA and modexp are not strictly constant-time. */
static void list_capabilities(openssl_instance *self) {
    const uint32_t aes = aes_flags(&self->lib);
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

void openssl_close(void *instance) {
    openssl_instance *self = instance;
    if (self->lib.provider) {
        self->lib.EVP_MD_CTX_free(self->digest);
        self->lib.EVP_MD_free(self->sha1);
        self->lib.EVP_MD_free(self->sha256);
    }
    libcrypto_close(&self->lib);
    free(self);
}

static cb_status fetch_digests(openssl_instance *self, cb_error *error) {
    const libcrypto *lib = &self->lib;
    self->sha1 = lib->EVP_MD_fetch(lib->context, "SHA1", NULL);
    self->sha256 = lib->EVP_MD_fetch(lib->context, "SHA256", NULL);
    self->digest = lib->EVP_MD_CTX_new();
    return self->sha1 && self->sha256 && self->digest ? CB_OK : libcrypto_failure(lib, error);
}

cb_status openssl_open(const char *path, const char *rsa, cb_info *info, void **instance,
                       cb_error *error) {
    const bool evp = strcmp(rsa, "evp") == 0;
    if (!evp && strcmp(rsa, "bare") != 0) {
        return cb_fail(error, CB_BAD_ARGUMENT, "rsa must be bare or evp, not '%s'", rsa);
    }
    openssl_instance *self = calloc(1, sizeof *self);
    if (!self) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for the openssl backend");
    }
    cb_status status = libcrypto_open(&self->lib, path, error);
    if (status == CB_OK) {
        status = fetch_digests(self, error);
    }
    if (status != CB_OK) {
        openssl_close(self);
        return status;
    }
    self->evp_rsa = evp;
    list_capabilities(self);
    self->facts[0] = (cb_fact){"library", self->lib.OpenSSL_version(OPENSSL_VERSION)};
    self->facts[1] = (cb_fact){"rsa", evp ? "evp: with OpenSSL's blinding and fault check"
                                          : "bare: no blinding or fault check"};
    info->capabilities = self->capabilities;
    info->capability_count = CB_COUNT(self->capabilities);
    info->facts = self->facts;
    info->fact_count = CB_COUNT(self->facts);
    *instance = self;
    return CB_OK;
}
