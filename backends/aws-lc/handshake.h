/* X25519, P-256, ECDSA and ML-KEM on AWS-LC. */
#ifndef BACKENDS_AWS_LC_HANDSHAKE_H
#define BACKENDS_AWS_LC_HANDSHAKE_H

#include "backends/rows.h"

#include <openssl/base.h>

/* The objects that every verification reuses. */
typedef struct verifier {
    EC_POINT *point;
    EC_KEY *key;
    ECDSA_SIG *signature;
} verifier;

/* False without memory. `scratch` arrives zeroed, and must be released even then. */
bool aws_lc_add_handshake_rows(row_table *table, verifier *scratch);
void aws_lc_release_verifier(verifier *scratch);

#endif
