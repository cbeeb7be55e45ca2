/* The versions, suites and groups that the proxy accepts. */
#ifndef TLS_PROXY_POLICY_H
#define TLS_PROXY_POLICY_H

#include <openssl/ssl.h>

#include "tls/proxy/settings.h"

/* A server's context without a certificate; or NULL, with a complaint. */
SSL_CTX *policy_new_context(OSSL_LIB_CTX *library, const struct settings *settings);

/* Words for the first error on OpenSSL's queue. */
const char *openssl_reason(void);

#endif
