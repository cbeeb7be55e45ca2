/* OpenSSL's default provider, in library contexts of our own so that a fetch from it can never
 * find this provider. It parses RSA's parameters and does what no backend can. */
#ifndef TLS_PROVIDER_BUILTIN_H
#define TLS_PROVIDER_BUILTIN_H

#include <openssl/core_dispatch.h>
#include <stdbool.h>

/* Must have succeeded before anything else here is used. */
bool builtin_start(const OSSL_DISPATCH *core);

/* For calls into the libcrypto that we are linked to. */
OSSL_LIB_CTX *builtin_library(void);

/* RAND_priv_bytes, from that context. */
bool builtin_random(void *bytes, size_t len);

/* The rest is the default provider of the program's own OpenSSL, which may be newer. */

void *builtin_context(void);

/* The context of one more copy of it, which is never freed. NULL if memory is short. */
void *builtin_new_context(void);

/* Its algorithms for one operation, ending in an empty entry; or NULL. */
const OSSL_ALGORITHM *builtin_algorithms(int operation);

/* The entry of `list` whose first name is that of `names`, or NULL. */
const OSSL_ALGORITHM *find_algorithm(const OSSL_ALGORITHM *list, const char *names);

/* The entry for `function_id`; if there is none, the closing entry, whose function is NULL. */
const OSSL_DISPATCH *find_function(const OSSL_DISPATCH *functions, int function_id);

const OSSL_DISPATCH *builtin_rsa(int operation, int function_id);

#define BUILTIN_KEY(ID, name)                                                                      \
    OSSL_FUNC_keymgmt_##name(builtin_rsa(OSSL_OP_KEYMGMT, OSSL_FUNC_KEYMGMT_##ID))
#define BUILTIN_SIGNATURE(ID, name)                                                                \
    OSSL_FUNC_signature_##name(builtin_rsa(OSSL_OP_SIGNATURE, OSSL_FUNC_SIGNATURE_##ID))
#define BUILTIN_CIPHER(ID, name)                                                                   \
    OSSL_FUNC_asym_cipher_##name(builtin_rsa(OSSL_OP_ASYM_CIPHER, OSSL_FUNC_ASYM_CIPHER_##ID))

#endif
