/* The AES block cipher (FIPS 197). */
#ifndef REF_AES_H
#define REF_AES_H

#include <stddef.h>
#include <stdint.h>

enum { AES_BLOCK = 16, AES_MAX_ROUNDS = 14 };

typedef struct aes_sboxes {
    uint8_t forward[256];
    uint8_t inverse[256];
} aes_sboxes;

typedef struct aes_key {
    const aes_sboxes *sboxes;
    size_t rounds;
    uint8_t schedule[(AES_MAX_ROUNDS + 1) * AES_BLOCK];
} aes_key;

void aes_compute_sboxes(aes_sboxes *sboxes);

/* `secret_len` is 16, 24 or 32. `sboxes` must outlive the key. */
void aes_expand_key(aes_key *key, const aes_sboxes *sboxes, const uint8_t *secret,
                    size_t secret_len);

/* `out` may equal `in`. */
void aes_encrypt(const aes_key *key, const uint8_t in[AES_BLOCK], uint8_t out[AES_BLOCK]);
void aes_decrypt(const aes_key *key, const uint8_t in[AES_BLOCK], uint8_t out[AES_BLOCK]);

#endif
