/* What the parts of the OpenSSL backend share. */
#ifndef BACKENDS_OPENSSL_ADAPTER_H
#define BACKENDS_OPENSSL_ADAPTER_H

#include <cipherbed/backend.h>
#include <openssl/evp.h>
#include <stdbool.h>

/* One way of driving the library. CB_DEVICE_ERROR leaves its reason in OpenSSL's error queue. */
typedef struct openssl_driver {
    /* Whatever it stores in `key` is passed to `release`, even after a failure. */
    cb_status (*prepare)(OSSL_LIB_CTX *library, cb_op op, const cb_key_material *material,
                         void **key, cb_error *error);
    void (*release)(void *key);
    bool (*run)(cb_op op, cb_task *task);
} openssl_driver;

extern const openssl_driver openssl_block_modes, openssl_gcm, openssl_hmac;
extern const openssl_driver openssl_bignum, openssl_evp_rsa;

#endif
