/* The certificates and their keys, from one reading of their files. */
#ifndef TLS_PROXY_CERTIFICATES_H
#define TLS_PROXY_CERTIFICATES_H

#include <openssl/ssl.h>

#include "tls/proxy/settings.h"

struct certificates {
    SSL_CTX **contexts; /* one for each certificate */
    size_t count;
    struct words key_files;
    struct arena arena;
};

/* Reads the files, and the folders, that the settings name. Complains on failure. Free the
 * certificates either way; a connection keeps the one that it has. */
bool certificates_load(struct certificates *certificates, OSSL_LIB_CTX *library,
                       const struct settings *settings);

void certificates_free(struct certificates *certificates);

/* policy.c: a server's context with the versions, suites and groups that the proxy accepts, and no
 * certificate. Complains and returns NULL on failure. */
SSL_CTX *policy_new_context(OSSL_LIB_CTX *library, const struct settings *settings);

/* Describes the first error on OpenSSL's queue. */
const char *openssl_reason(void);

#endif
