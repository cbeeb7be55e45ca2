/* Sections are those of RFC 8439, in which every number is little-endian. */
#include "chacha20_poly1305.h"

#include <string.h>

#include "bytes.h"
#include "field.h"

/* ---- ChaCha20 -------------------------------------------------------------------------------- */

enum { CHACHA20_WORDS = 16, CHACHA20_BLOCK = 64 };

static uint32_t roll_left(uint32_t word, int bits) {
    return word << bits | word >> (32 - bits);
}

/* 2.1 and 2.2 */
static void quarter_round(uint32_t x[CHACHA20_WORDS], int a, int b, int c, int d) {
    x[a] += x[b];
    x[d] = roll_left(x[d] ^ x[a], 16);
    x[c] += x[d];
    x[b] = roll_left(x[b] ^ x[c], 12);
    x[a] += x[b];
    x[d] = roll_left(x[d] ^ x[a], 8);
    x[c] += x[d];
    x[b] = roll_left(x[b] ^ x[c], 7);
}

/* Two rounds on the 4 by 4 state: its columns, and then its diagonals. */
static void inner_block(uint32_t x[CHACHA20_WORDS]) {
    quarter_round(x, 0, 4, 8, 12);
    quarter_round(x, 1, 5, 9, 13);
    quarter_round(x, 2, 6, 10, 14);
    quarter_round(x, 3, 7, 11, 15);
    quarter_round(x, 0, 5, 10, 15);
    quarter_round(x, 1, 6, 11, 12);
    quarter_round(x, 2, 7, 8, 13);
    quarter_round(x, 3, 4, 9, 14);
}

static void load_words(uint32_t *words, const uint8_t *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        words[i] = (uint32_t)load_little_endian(bytes + 4 * i, 4);
    }
}

/* 2.3 */
static void chacha20_block(const uint8_t *key, uint32_t counter, const uint8_t *nonce,
                           uint8_t block[CHACHA20_BLOCK]) {
    uint32_t initial[CHACHA20_WORDS], state[CHACHA20_WORDS];
    load_words(initial, (const uint8_t *)"expand 32-byte k", 4);
    load_words(initial + 4, key, 8);
    initial[12] = counter;
    load_words(initial + 13, nonce, 3);

    memcpy(state, initial, sizeof state);
    for (int i = 0; i < 10; i++) {
        inner_block(state);
    }
    for (size_t i = 0; i < CHACHA20_WORDS; i++) {
        store_little_endian(block + 4 * i, 4, state[i] + initial[i]);
    }
}

/* 2.4. The counter starts at 1, because block 0 is Poly1305's key. */
static void chacha20_encrypt(const uint8_t *key, const aead_message *message) {
    uint32_t counter = 1;
    for (size_t at = 0; at < message->len; at += CHACHA20_BLOCK) {
        uint8_t key_stream[CHACHA20_BLOCK];
        chacha20_block(key, counter++, message->iv, key_stream);
        xor_bytes(message->out + at, message->in + at, key_stream,
                  smaller(CHACHA20_BLOCK, message->len - at));
    }
}

/* ---- Poly1305 -------------------------------------------------------------------------------- */

enum { POLY1305_BLOCK = 16 };

/* 2^130 - 5 */
static const u256 p = U256(0, 0, 0, 0x3, 0xffffffff, 0xffffffff, 0xffffffff, 0xfffffffb);

static u256 clamp(u256 r) {
    static const u256 mask = U256(0, 0, 0, 0, 0x0ffffffc, 0x0ffffffc, 0x0ffffffc, 0x0fffffff);
    for (int i = 0; i < U256_DIGITS; i++) {
        r.digit[i] &= mask.digit[i];
    }
    return r;
}

/* 2.5. The AEAD pads its data with zeros, so every block is whole before it gets its byte 01. */
static element poly1305_absorb(element accumulator, element r, const uint8_t *data, size_t len) {
    for (size_t at = 0; at < len; at += POLY1305_BLOCK) {
        uint8_t block[POLY1305_BLOCK + 1] = {[POLY1305_BLOCK] = 0x01};
        memcpy(block, data + at, smaller(POLY1305_BLOCK, len - at));
        const element n = element_of(r.field, u256_from_little_endian(block, sizeof block));
        accumulator = multiply(add(accumulator, n), r);
    }
    return accumulator;
}

/* The last addition is modulo 2^128, not p. */
static void poly1305_finish(element accumulator, const uint8_t s[POLY1305_TAG_BYTES],
                            uint8_t tag[POLY1305_TAG_BYTES]) {
    u256_to_little_endian(value_of(accumulator), tag, POLY1305_TAG_BYTES);
    unsigned column = 0;
    for (int i = 0; i < POLY1305_TAG_BYTES; i++) {
        column = (column >> 8) + tag[i] + s[i];
        tag[i] = (uint8_t)column;
    }
}

/* ---- The AEAD -------------------------------------------------------------------------------- */

/* 2.6 and 2.8 */
static void compute_tag(const uint8_t *key, const aead_message *message, const uint8_t *ciphertext,
                        uint8_t tag[POLY1305_TAG_BYTES]) {
    uint8_t one_time_key[CHACHA20_BLOCK]; /* r, s, and 32 bytes that are not used */
    chacha20_block(key, 0, message->iv, one_time_key);

    uint8_t lengths[POLY1305_BLOCK];
    store_little_endian(lengths, 8, message->aad_len);
    store_little_endian(lengths + 8, 8, message->len);

    const field f = field_modulo(p);
    const element r = element_of(&f, clamp(u256_from_little_endian(one_time_key, POLY1305_BLOCK)));
    element accumulator = element_of_small(&f, 0);
    accumulator = poly1305_absorb(accumulator, r, message->aad, message->aad_len);
    accumulator = poly1305_absorb(accumulator, r, ciphertext, message->len);
    accumulator = poly1305_absorb(accumulator, r, lengths, sizeof lengths);
    poly1305_finish(accumulator, one_time_key + POLY1305_BLOCK, tag);
}

void chacha20_poly1305_encrypt(const uint8_t key[CHACHA20_KEY_BYTES], const aead_message *message,
                               uint8_t tag[POLY1305_TAG_BYTES]) {
    chacha20_encrypt(key, message);
    compute_tag(key, message, message->out, tag);
}

/* The tag comes first, while the ciphertext is still there to be hashed. */
void chacha20_poly1305_decrypt(const uint8_t key[CHACHA20_KEY_BYTES], const aead_message *message,
                               uint8_t tag[POLY1305_TAG_BYTES]) {
    compute_tag(key, message, message->in, tag);
    chacha20_encrypt(key, message);
}
