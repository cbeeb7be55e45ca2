/* The adapter for OpenSSL's libcrypto, which the backends openssl and openssl-latest share. */
#ifndef BACKENDS_OPENSSL_ADAPTER_H
#define BACKENDS_OPENSSL_ADAPTER_H

#include "backends/options.h"
#include "libcrypto.h"

/* The context of the rows. */
typedef struct openssl_instance {
    row_table table;
    libcrypto lib;
    EVP_MD_CTX *digest;
    EVP_MD *methods[MAX_ROWS]; /* the hashes that rows have fetched */
    size_t method_count;
    cb_fact facts[2];
} openssl_instance;

static inline const libcrypto *lib_of(const row_call *call) {
    return &((const openssl_instance *)call->context)->lib;
}

/* symmetric.c. Adding the hashes fails if the library lacks one. */
void openssl_add_cipher_rows(openssl_instance *self);
bool openssl_add_hash_rows(openssl_instance *self);

/* evp_rsa.c */
void openssl_add_evp_rsa_rows(openssl_instance *self);

/* adapter.c: the functions of a backend's table. `path` is as for libcrypto_open. */
cb_status openssl_open(const char *path, option_reader *reader, cb_info *info, void **instance);
void openssl_close(void *instance);
cb_status openssl_prepare_key(void *instance, cb_op op, const cb_key_material *material,
                              void **prepared, cb_error *error);
cb_status openssl_run(void *instance, cb_work *work, cb_error *error);

#define OPENSSL_RSA_OPTION                                                                         \
    {"rsa", "bare|evp", "evp adds OpenSSL's own blinding and fault check (default: bare)"}

#endif
