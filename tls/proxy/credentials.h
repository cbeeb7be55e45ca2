/* The certificates, and the TLS policy under which they are served. All workers share them, and so
 * share sessions and ticket keys. */
#ifndef TLS_PROXY_CREDENTIALS_H
#define TLS_PROXY_CREDENTIALS_H

#include <openssl/ssl.h>

#include "tls/proxy/settings.h"

struct credentials {
    SSL_CTX **contexts; /* one for each certificate; the first keeps the sessions */
    size_t count;
};

/* Complains on failure. Free the credentials either way. */
bool credentials_load(struct credentials *credentials, OSSL_LIB_CTX *library,
                      const struct settings *settings);

void credentials_free(struct credentials *credentials);

/* A server's end of a connection. If it needs a certificate it takes number `*turn`, and moves that
 * on, so that the handshakes of one batch have different exponents. NULL if memory ran out. */
SSL *credentials_new_ssl(const struct credentials *credentials, size_t *turn);

#endif
