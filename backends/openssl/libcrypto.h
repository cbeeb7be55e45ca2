/* One libcrypto, loaded at run time. Every call goes through this table, so instances with
 * different versions can share a process with each other and with the program's own OpenSSL. */
#ifndef BACKENDS_OPENSSL_LIBCRYPTO_H
#define BACKENDS_OPENSSL_LIBCRYPTO_H

#define OPENSSL_SUPPRESS_DEPRECATED /* EC_KEY and ECDSA_, which are faster than EVP */
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>
#include <openssl/provider.h>
#include <openssl/rand.h>
#include <openssl/rsa.h>

#include "bignum.h"

/* These have the same signatures in OpenSSL 3 and 4. */
// clang-format off
#define LIBCRYPTO_CALLS(X)                                                                         \
    X(OpenSSL_version) X(OpenSSL_version_num) X(OPENSSL_info) X(OPENSSL_init_crypto)               \
    X(OSSL_LIB_CTX_new) X(OSSL_LIB_CTX_free) X(OSSL_PROVIDER_load) X(OSSL_PROVIDER_unload)         \
    X(ERR_peek_last_error) X(ERR_reason_error_string) X(ERR_clear_error)                           \
    X(ERR_set_mark) X(ERR_pop_to_mark)                                                             \
    X(EVP_MD_fetch) X(EVP_MD_free) X(EVP_MD_CTX_new) X(EVP_MD_CTX_free)                            \
    X(EVP_DigestInit_ex2) X(EVP_DigestUpdate) X(EVP_DigestFinal_ex)                                \
    X(EVP_CIPHER_fetch) X(EVP_CIPHER_free) X(EVP_CIPHER_CTX_new) X(EVP_CIPHER_CTX_free)            \
    X(EVP_CIPHER_CTX_ctrl) X(EVP_CIPHER_CTX_get_params) X(EVP_CIPHER_CTX_set_params)               \
    X(EVP_CipherInit_ex2) X(EVP_CipherUpdate) X(EVP_EncryptFinal_ex) X(EVP_DecryptFinal_ex)        \
    X(EVP_MAC_fetch) X(EVP_MAC_free) X(EVP_MAC_CTX_new) X(EVP_MAC_CTX_free)                        \
    X(EVP_MAC_init) X(EVP_MAC_update) X(EVP_MAC_final)                                             \
    X(BN_secure_new) X(BN_clear_free) X(OSSL_PARAM_free) X(OSSL_PARAM_BLD_new)                     \
    X(OSSL_PARAM_BLD_push_BN) X(OSSL_PARAM_BLD_to_param) X(OSSL_PARAM_BLD_free)                    \
    X(EVP_PKEY_CTX_new_from_name) X(EVP_PKEY_CTX_new_from_pkey) X(EVP_PKEY_CTX_free)               \
    X(EVP_PKEY_fromdata_init) X(EVP_PKEY_fromdata) X(EVP_PKEY_free)                                \
    X(EVP_PKEY_CTX_set_rsa_padding) X(EVP_PKEY_encrypt_init) X(EVP_PKEY_encrypt)                   \
    X(EVP_PKEY_decrypt_init) X(EVP_PKEY_decrypt) X(EVP_PKEY_get_octet_string_param)                \
    X(EVP_PKEY_keygen_init) X(EVP_PKEY_generate) X(EVP_PKEY_CTX_set_params) X(EVP_Q_digest)        \
    X(EVP_PKEY_derive_init) X(EVP_PKEY_derive_set_peer_ex) X(EVP_PKEY_derive)                      \
    X(EVP_PKEY_set1_encoded_public_key) X(EVP_PKEY_encapsulate_init) X(EVP_PKEY_encapsulate)       \
    X(EVP_PKEY_decapsulate_init) X(EVP_PKEY_decapsulate)

/* A library built with no-ec or no-deprecated lacks some of these, and so has no P-256 here. */
#define P256_CALLS(X)                                                                              \
    X(EC_POINT_new) X(EC_POINT_clear_free) X(EC_POINT_mul) X(EC_POINT_oct2point)                   \
    X(EC_POINT_point2oct) X(EC_POINT_get_affine_coordinates) X(EC_KEY_new_by_curve_name_ex)        \
    X(EC_KEY_get0_group) X(EC_KEY_oct2key) X(EC_KEY_oct2priv) X(EC_KEY_free) X(ECDSA_SIG_new)      \
    X(ECDSA_SIG_free) X(ECDSA_SIG_set0) X(ECDSA_SIG_get0) X(ECDSA_sign_setup)                      \
    X(ECDSA_do_sign_ex) X(ECDSA_do_verify) X(BN_CTX_new_ex) X(BN_clear) X(RAND_set_DRBG_type)      \
    X(RAND_set_seed_source_type) X(OSSL_PROVIDER_add_builtin) X(OPENSSL_thread_stop_ex) X(BN_cmp)
// clang-format on

typedef struct libcrypto {
#define DECLARE(name) __typeof__(name) *(name);
    LIBCRYPTO_CALLS(DECLARE)
    P256_CALLS(DECLARE)
#undef DECLARE
    bool has_p256_calls;
    /* NULL before OpenSSL 3.5 */
    int (*OSSL_PROVIDER_add_conf_parameter)(OSSL_PROVIDER *, const char *name, const char *value);
    bignum_calls bn;
    OSSL_LIB_CTX *context; /* the instance's own, with only the default provider */
    OSSL_PROVIDER *provider;
} libcrypto;

/* `path` is the library or its folder. NULL means the first in LD_LIBRARY_PATH, or else the
 * system's. `lib` arrives zeroed, and must be closed even after a failure. */
cb_status libcrypto_open(libcrypto *lib, const char *path, cb_error *error);
void libcrypto_close(libcrypto *lib);

/* CB_DEVICE_ERROR, with the reason from the library's error queue. */
cb_status libcrypto_failure(const libcrypto *lib, cb_error *error);

#endif
