/* The AEAD made of ChaCha20 and Poly1305 (RFC 8439). */
#ifndef REF_CHACHA20_POLY1305_H
#define REF_CHACHA20_POLY1305_H

#include "aead.h"

enum { CHACHA20_KEY_BYTES = 32, POLY1305_TAG_BYTES = 16 };

/* The message's IV is the nonce, of 12 bytes. Both compute the tag; the caller compares it. */
void chacha20_poly1305_encrypt(const uint8_t key[CHACHA20_KEY_BYTES], const aead_message *message,
                               uint8_t tag[POLY1305_TAG_BYTES]);
void chacha20_poly1305_decrypt(const uint8_t key[CHACHA20_KEY_BYTES], const aead_message *message,
                               uint8_t tag[POLY1305_TAG_BYTES]);

#endif
