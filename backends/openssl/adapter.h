/* The adapter for OpenSSL's libcrypto, which the backends openssl and openssl-latest share. */
#ifndef BACKENDS_OPENSSL_ADAPTER_H
#define BACKENDS_OPENSSL_ADAPTER_H

#include "libcrypto.h"

/* One way of driving EVP. CB_DEVICE_ERROR leaves its reason in OpenSSL's error queue. */
typedef struct openssl_driver {
    /* Whatever it stores in `key` is passed to `release`, even after a failure. */
    cb_status (*prepare)(const libcrypto *lib, cb_op op, const cb_key_material *material,
                         void **key, cb_error *error);
    void (*release)(const libcrypto *lib, void *key);
    bool (*run)(const libcrypto *lib, cb_op op, cb_task *task);
} openssl_driver;

extern const openssl_driver openssl_block_modes, openssl_gcm, openssl_hmac, openssl_evp_rsa;

/* adapter.c: the functions of a backend's table. `path` is as for libcrypto_open. */
cb_status openssl_open(const char *path, const char *rsa, cb_info *info, void **instance,
                       cb_error *error);
void openssl_close(void *instance);
cb_status openssl_prepare_key(void *instance, cb_op op, const cb_key_material *material,
                              void **prepared, cb_error *error);
void openssl_free_key(void *instance, cb_op op, void *key);
cb_status openssl_run(void *instance, cb_work *work, cb_error *error);

#define OPENSSL_RSA_OPTION                                                                         \
    {"rsa", "bare|evp", "evp adds OpenSSL's own blinding and fault check (default: bare)"}

#endif
