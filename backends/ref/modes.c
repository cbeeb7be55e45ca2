/* Section numbers are those of NIST SP 800-38A. */
#include "modes.h"

#include <string.h>

#include "bytes.h"

/* 6.1 */
void ecb_encrypt(const aes_key *key, const uint8_t *in, size_t len, uint8_t *out) {
    for (size_t at = 0; at < len; at += AES_BLOCK) {
        aes_encrypt(key, in + at, out + at);
    }
}

void ecb_decrypt(const aes_key *key, const uint8_t *in, size_t len, uint8_t *out) {
    for (size_t at = 0; at < len; at += AES_BLOCK) {
        aes_decrypt(key, in + at, out + at);
    }
}

/* 6.2: each block waits for the one before it, which is why CBC encryption cannot be pipelined. */
void cbc_encrypt(const aes_key *key, const uint8_t iv[AES_BLOCK], const uint8_t *in, size_t len,
                 uint8_t *out) {
    const uint8_t *previous = iv;
    for (size_t at = 0; at < len; at += AES_BLOCK) {
        xor_bytes(out + at, in + at, previous, AES_BLOCK);
        aes_encrypt(key, out + at, out + at);
        previous = out + at;
    }
}

void cbc_decrypt(const aes_key *key, const uint8_t iv[AES_BLOCK], const uint8_t *in, size_t len,
                 uint8_t *out) {
    uint8_t previous[AES_BLOCK];
    memcpy(previous, iv, AES_BLOCK);
    for (size_t at = 0; at < len; at += AES_BLOCK) {
        uint8_t ciphertext[AES_BLOCK]; /* a copy, because `out` may overwrite it */
        memcpy(ciphertext, in + at, AES_BLOCK);
        aes_decrypt(key, ciphertext, out + at);
        xor_bytes(out + at, out + at, previous, AES_BLOCK);
        memcpy(previous, ciphertext, AES_BLOCK);
    }
}

void ctr_increment(uint8_t block[AES_BLOCK], size_t counter_bytes) {
    for (size_t i = 1; i <= counter_bytes; i++) {
        if (++block[AES_BLOCK - i] != 0) {
            return;
        }
    }
}

/* 6.5 */
void ctr_crypt(const aes_key *key, const uint8_t iv[AES_BLOCK], size_t counter_bytes,
               const uint8_t *in, size_t len, uint8_t *out) {
    uint8_t counter[AES_BLOCK];
    memcpy(counter, iv, AES_BLOCK);
    for (size_t at = 0; at < len; at += AES_BLOCK) {
        uint8_t keystream[AES_BLOCK];
        aes_encrypt(key, counter, keystream);
        xor_bytes(out + at, in + at, keystream, smaller(AES_BLOCK, len - at));
        ctr_increment(counter, counter_bytes);
    }
}
