/* OpenSSL's default provider, in a library context of our own so that nothing fetched from it can
 * lead back here. It parses RSA's parameters and does what no backend can. */
#ifndef TLS_PROVIDER_BUILTIN_H
#define TLS_PROVIDER_BUILTIN_H

#include <openssl/core_dispatch.h>
#include <stdbool.h>

/* Must have succeeded before anything else here is used. */
bool builtin_start(void);

OSSL_LIB_CTX *builtin_library(void);
void *builtin_context(void);

/* The entry for one function of its RSA. If there is none, the entry's function is NULL. */
const OSSL_DISPATCH *builtin_rsa(int operation, int function_id);

#define BUILTIN_KEY(ID, name)                                                                      \
    OSSL_FUNC_keymgmt_##name(builtin_rsa(OSSL_OP_KEYMGMT, OSSL_FUNC_KEYMGMT_##ID))
#define BUILTIN_SIGNATURE(ID, name)                                                                \
    OSSL_FUNC_signature_##name(builtin_rsa(OSSL_OP_SIGNATURE, OSSL_FUNC_SIGNATURE_##ID))
#define BUILTIN_CIPHER(ID, name)                                                                   \
    OSSL_FUNC_asym_cipher_##name(builtin_rsa(OSSL_OP_ASYM_CIPHER, OSSL_FUNC_ASYM_CIPHER_##ID))

/* RAND_priv_bytes, from that context. */
bool builtin_random(void *bytes, size_t len);

#endif
