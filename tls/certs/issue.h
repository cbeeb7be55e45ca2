/* Certificates and requests for a TLS server. */
#ifndef TLS_CERTS_ISSUE_H
#define TLS_CERTS_ISSUE_H

#include <openssl/x509v3.h>

#include "harness/util/arguments.h"

/* Zeroed at first. */
struct terms {
    X509_NAME *subject;
    GENERAL_NAMES *names;
    int days;
    X509 *ca;               /* NULL: each certificate is signed by its own key */
    STACK_OF(X509) * chain; /* what a server must send after its own */
    EVP_PKEY *ca_key;
};

/* These two complain when they return false. */
bool terms_set_names(struct terms *terms, const struct words *names);
bool terms_set_ca(struct terms *terms, const char *certificate_path, const char *key_path);

void terms_free(struct terms *terms);

/* Both write PEM. */
void issue_certificate(BIO *out, const struct terms *terms, EVP_PKEY *key);
void issue_request(BIO *out, const struct terms *terms, EVP_PKEY *key);

#endif
