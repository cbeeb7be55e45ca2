/* AES in Galois/Counter Mode (NIST SP 800-38D). */
#ifndef REF_GCM_H
#define REF_GCM_H

#include "aead.h"
#include "aes.h"

/* Both compute the full tag. Truncating it and comparing it are the caller's. */
void gcm_encrypt(const aes_key *key, const aead_message *message, uint8_t tag[AES_BLOCK]);
void gcm_decrypt(const aes_key *key, const aead_message *message, uint8_t tag[AES_BLOCK]);

#endif
