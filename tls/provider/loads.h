/* The state of each load of the provider.
 *
 * What OpenSSL holds as our context is that of a private default provider, a different one for each
 * load. So that provider's algorithms can be offered as they are (see offers.c), and our own
 * functions look their state up. */
#ifndef TLS_PROVIDER_LOADS_H
#define TLS_PROVIDER_LOADS_H

#include <openssl/core_dispatch.h>

#include "tls/provider/instance.h"

struct provider {
    struct pool *symmetric, *rsa; /* may be the same */
    size_t piece_bytes;           /* the most that one job of a stream carries */
    bool has_hmac_sha1, has_hmac_sha256;
    OSSL_ALGORITHM *offered[OSSL_OP__HIGHEST + 1]; /* NULL, or up to an empty entry */
};

/* A context whose state is zeros. NULL if memory is short. */
void *load_begin(void);
void load_end(void *context);

struct provider *provider_of(const void *context);

#endif
