/* The RSA primitives (RFC 8017), without padding. */
#ifndef REF_RSA_H
#define REF_RSA_H

#include "bignum.h"

/* 3.1: a public key, or any other modulus and exponent. */
typedef struct power_key {
    bignum modulus, exponent;
} power_key;

/* 3.2, the second representation. Either prime may be the larger, by any amount. */
typedef struct rsa_private_key {
    bignum p, q, dp, dq, qinv;
} rsa_private_key;

/* Numbers are big-endian and `len` bytes long, and `out` may equal `in`. */
void modular_power(const power_key *key, const uint8_t *in, size_t len, uint8_t *out);
void rsa_private(const rsa_private_key *key, const uint8_t *in, size_t len, uint8_t *out);

#endif
