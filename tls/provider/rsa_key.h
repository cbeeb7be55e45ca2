/* An RSA key: the default provider's, and its copies on the backend's instances. */
#ifndef TLS_PROVIDER_RSA_KEY_H
#define TLS_PROVIDER_RSA_KEY_H

#include <stdatomic.h>

#include "tls/provider/algorithms.h"

struct rsa_key {
    struct provider *provider;
    void *builtin;
    _Atomic(struct rsa_handle *) handles; /* only ever added to */
    atomic_uint references;               /* OpenSSL's, and each operation's */
};

/* Makes `*holder` refer to `key`, which may be NULL, and releases the key that it held. */
void rsa_key_hold(struct rsa_key **holder, struct rsa_key *key);

size_t rsa_key_bits(const struct rsa_key *key);

/* The raw private operation, in place, on a block as long as the modulus. CB_UNSUPPORTED leaves it
 * to the default provider; any other failure is on OpenSSL's error queue. */
cb_status rsa_key_private(struct rsa_key *key, uint8_t *block, size_t len);

#endif
