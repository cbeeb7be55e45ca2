/* ECB, CBC and CTR (NIST SP 800-38A). `out` may equal `in`; only CTR takes a partial block. */
#ifndef REF_MODES_H
#define REF_MODES_H

#include "aes.h"

void ecb_encrypt(const aes_key *key, const uint8_t *in, size_t len, uint8_t *out);
void ecb_decrypt(const aes_key *key, const uint8_t *in, size_t len, uint8_t *out);
void cbc_encrypt(const aes_key *key, const uint8_t iv[AES_BLOCK], const uint8_t *in, size_t len,
                 uint8_t *out);
void cbc_decrypt(const aes_key *key, const uint8_t iv[AES_BLOCK], const uint8_t *in, size_t len,
                 uint8_t *out);

/* B.1: adds 1 to the last `counter_bytes` bytes of the block, and drops a carry out of them. */
void ctr_increment(uint8_t block[AES_BLOCK], size_t counter_bytes);
void ctr_crypt(const aes_key *key, const uint8_t iv[AES_BLOCK], size_t counter_bytes,
               const uint8_t *in, size_t len, uint8_t *out);

#endif
