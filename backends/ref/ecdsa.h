/* ECDSA on P-256 (FIPS 186-5). A signature is r and then s. */
#ifndef REF_ECDSA_H
#define REF_ECDSA_H

#include "p256.h"

enum { ECDSA_SIGNATURE_BYTES = 2 * P256_BYTES };

/* The key and the nonce are from 1 to n - 1. It fails if the nonce makes r or s zero. The signature
 * may overlap the digest. */
bool ecdsa_sign(const uint8_t private_key[P256_BYTES], const uint8_t nonce[P256_BYTES],
                const uint8_t *digest, size_t digest_len, uint8_t signature[ECDSA_SIGNATURE_BYTES]);

bool ecdsa_verify(const uint8_t public_key[P256_POINT_BYTES],
                  const uint8_t signature[ECDSA_SIGNATURE_BYTES], const uint8_t *digest,
                  size_t digest_len);

#endif
