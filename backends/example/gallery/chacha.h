/* ChaCha20's block function from libcrypto, for the exhibits that need it bare. */
#ifndef BACKENDS_EXAMPLE_GALLERY_CHACHA_H
#define BACKENDS_EXAMPLE_GALLERY_CHACHA_H

#include <openssl/evp.h>

#include "backends/example/gallery/exhibit.h"

enum { CHACHA_BLOCK = 64 };

/* With the task's key and nonce. */
static inline void chacha_block(const cb_task *task, uint32_t counter, uint8_t out[CHACHA_BLOCK]) {
    const struct exhibit_key *key = task->key;
    uint8_t iv[16] = {(uint8_t)counter, (uint8_t)(counter >> 8), (uint8_t)(counter >> 16),
                      (uint8_t)(counter >> 24)};
    int written = 0;
    memcpy(iv + 4, task->iv, 12);
    memset(out, 0, CHACHA_BLOCK);
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    EVP_EncryptInit(cipher, EVP_chacha20(), key->secret, iv);
    EVP_EncryptUpdate(cipher, out, &written, out, CHACHA_BLOCK);
    EVP_CIPHER_CTX_free(cipher);
}

#endif
