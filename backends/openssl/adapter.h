/* The adapter for OpenSSL's libcrypto, which the backends openssl and openssl-latest share. */
#ifndef BACKENDS_OPENSSL_ADAPTER_H
#define BACKENDS_OPENSSL_ADAPTER_H

#include "backends/options.h"
#include "libcrypto.h"

/* nonce.c: gives OpenSSL's signing a nonce of our choice. */
typedef struct nonce_source {
    OSSL_LIB_CTX *context;
    OSSL_PROVIDER *provider;
    BN_CTX *pool;
} nonce_source;

/* `source` arrives zeroed, and must be closed even after a failure. */
bool nonce_source_open(const libcrypto *lib, nonce_source *source);
void nonce_source_close(const libcrypto *lib, const nonce_source *source);

/* As ECDSA_sign_setup. A thread that calls it must call the next before its batch ends. */
bool nonce_set_up(const libcrypto *lib, const nonce_source *source, EC_KEY *key,
                  const uint8_t *nonce, BIGNUM **inverse, BIGNUM **r);
void nonce_source_leave_thread(const libcrypto *lib, const nonce_source *source);

/* The objects that every P-256 job reuses. */
typedef struct p256_scratch {
    EC_KEY *public_key; /* owns the group */
    const EC_GROUP *group;
    EC_POINT *point, *product;
    ECDSA_SIG *signature; /* owns r and s */
    BIGNUM *r, *s;
    BN_CTX *pool; /* owns the next two */
    BIGNUM *scalar, *x;
    nonce_source nonces;
} p256_scratch;

/* The same for X25519 and ML-KEM. NULL where the library lacks the algorithm. */
typedef struct exchange_scratch {
    EVP_PKEY_CTX *x25519_importer, *kem_importer, *kem_generator;
    EVP_PKEY *x25519_peer;
    int base_way; /* the faster way to an X25519 public key; 0 until timed */
} exchange_scratch;

/* The context of the rows. */
typedef struct openssl_instance {
    row_table table;
    libcrypto lib;
    EVP_MD_CTX *digest;
    EVP_MD *methods[MAX_ROWS]; /* the hashes that rows have fetched */
    size_t method_count;
    p256_scratch p256;
    exchange_scratch exchange;
    cb_fact facts[2];
} openssl_instance;

static inline const libcrypto *lib_of(const row_call *call) {
    return &((const openssl_instance *)call->context)->lib;
}

/* Fails one task, and drops the reason that the library queued. */
static inline cb_status fail_task(const libcrypto *lib, cb_task *task, cb_status status) {
    lib->ERR_clear_error();
    task->status = status;
    return CB_OK;
}

/* symmetric.c. Adding the hashes fails if the library lacks one. */
void openssl_add_cipher_rows(openssl_instance *self);
bool openssl_add_hash_rows(openssl_instance *self);

/* p256.c and exchange.c. They add what the library has. Release even after a failure. */
bool openssl_add_p256_rows(openssl_instance *self);
void openssl_release_p256(openssl_instance *self);
bool openssl_add_exchange_rows(openssl_instance *self);
void openssl_release_exchange(openssl_instance *self);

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
