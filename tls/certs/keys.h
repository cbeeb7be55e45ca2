/* RSA keys that share a modulus. */
#ifndef TLS_CERTS_KEYS_H
#define TLS_CERTS_KEYS_H

#include <openssl/evp.h>
#include <stdbool.h>

enum { MAX_KEYS = 16 };

/* The odd primes. */
extern const unsigned public_exponents[MAX_KEYS];

/* Ends the program with libcrypto's reason, unless it succeeded. */
void must(bool succeeded);

/* Key i has public_exponents[i]. */
void make_keys(EVP_PKEY *keys[], size_t count, int bits);

#endif
