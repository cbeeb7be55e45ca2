/* HMAC (RFC 2104). */
#ifndef REF_HMAC_H
#define REF_HMAC_H

#include "sha.h"

typedef struct hmac_key {
    const sha_algorithm *algorithm;
    uint8_t block[SHA_MAX_BLOCK];
} hmac_key;

void hmac_set_key(hmac_key *key, const sha_algorithm *algorithm, const uint8_t *secret,
                  size_t secret_len);
void hmac(const hmac_key *key, const uint8_t *text, size_t len, uint8_t *mac);

#endif
