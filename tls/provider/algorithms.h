/* What the algorithms' files share, and what they give to provider.c. */
#ifndef TLS_PROVIDER_ALGORITHMS_H
#define TLS_PROVIDER_ALGORITHMS_H

#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/params.h>
#include <openssl/proverr.h>

#include "tls/provider/instance.h"

enum { MAX_ALGORITHMS = 9 }; /* of one operation */

/* The context of one loaded provider. */
struct provider {
    struct pool *symmetric, *rsa; /* may be the same; NULL if nothing is offered from it */
    size_t piece_bytes;           /* the most that one job of a stream carries */
    bool has_hmac_sha1, has_hmac_sha256;
    OSSL_ALGORITHM offered[OSSL_OP__HIGHEST + 1][MAX_ALGORITHMS + 1];
};

#define FUNCTION(id, function) {OSSL_FUNC_##id, (void (*)(void))(function)}

/* Puts a PROV_R_ reason on OpenSSL's error queue, and is false. */
#define REFUSE(reason) (ERR_raise(ERR_LIB_PROV, PROV_R_##reason), false)

extern const OSSL_DISPATCH rsa_key_functions[], rsa_signature_functions[], rsa_cipher_functions[];
extern const OSSL_DISPATCH gcm_128_functions[], gcm_192_functions[], gcm_256_functions[];
extern const OSSL_DISPATCH cbc_128_functions[], cbc_192_functions[], cbc_256_functions[];
extern const OSSL_DISPATCH ctr_128_functions[], ctr_192_functions[], ctr_256_functions[];
extern const OSSL_DISPATCH sha1_functions[], sha256_functions[], hmac_functions[];

/* Each answers the parameter if it was asked for, and is false only if it cannot. */
static inline bool give_number(OSSL_PARAM params[], const char *name, size_t value) {
    OSSL_PARAM *param = OSSL_PARAM_locate(params, name);
    return !param || OSSL_PARAM_set_size_t(param, value) || REFUSE(FAILED_TO_SET_PARAMETER);
}

static inline bool give_bytes(OSSL_PARAM params[], const char *name, const void *data, size_t len) {
    OSSL_PARAM *param = OSSL_PARAM_locate(params, name);
    return !param ||
           (param->data_type == OSSL_PARAM_OCTET_PTR
                ? OSSL_PARAM_set_octet_ptr(param, data, len)
                : OSSL_PARAM_set_octet_string(param, data, len)) ||
           REFUSE(FAILED_TO_SET_PARAMETER);
}

/* Leaves `value` alone if the parameter is absent. */
static inline bool take_number(const OSSL_PARAM params[], const char *name, size_t *value) {
    const OSSL_PARAM *param = OSSL_PARAM_locate_const(params, name);
    return !param || OSSL_PARAM_get_size_t(param, value) || REFUSE(FAILED_TO_GET_PARAMETER);
}

#endif
