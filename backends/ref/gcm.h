/* AES in Galois/Counter Mode (NIST SP 800-38D). */
#ifndef REF_GCM_H
#define REF_GCM_H

#include "aes.h"

/* `out` may equal `in`. */
typedef struct gcm_message {
    const uint8_t *iv;
    size_t iv_len;
    const uint8_t *aad;
    size_t aad_len;
    const uint8_t *in;
    size_t len;
    uint8_t *out;
} gcm_message;

/* Both compute the full tag. Truncating it and comparing it are the caller's. */
void gcm_encrypt(const aes_key *key, const gcm_message *message, uint8_t tag[AES_BLOCK]);
void gcm_decrypt(const aes_key *key, const gcm_message *message, uint8_t tag[AES_BLOCK]);

#endif
