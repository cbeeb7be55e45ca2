/* SHA-1, SHA-256, SHA-384 and SHA-512 (FIPS 180-4). They pad and chain alike, and differ in the
 * size of a word and in how they compress a block. */
#ifndef REF_SHA_H
#define REF_SHA_H

#include <stddef.h>
#include <stdint.h>

enum { SHA_MAX_BLOCK = 128, SHA_MAX_DIGEST = 64 };

/* The hash value: up to eight words of 32 or of 64 bits. */
typedef union sha_words {
    uint32_t of32[8];
    uint64_t of64[8];
} sha_words;

/* Lengths are in bytes. */
typedef struct sha_algorithm {
    size_t word_len, block_len, digest_len;
    sha_words initial_hash;
    void (*compress)(sha_words *words, const uint8_t *block);
} sha_algorithm;

extern const sha_algorithm sha1, sha256, sha384, sha512;

typedef struct sha_state {
    const sha_algorithm *algorithm;
    sha_words hash;
    uint8_t block[SHA_MAX_BLOCK]; /* the last `length % block_len` bytes, not yet compressed */
    uint64_t length;
} sha_state;

void sha_begin(sha_state *state, const sha_algorithm *algorithm);
void sha_update(sha_state *state, const uint8_t *data, size_t len);
void sha_finish(sha_state *state, uint8_t *digest);

/* All three steps at once. */
void sha_digest(const sha_algorithm *algorithm, const uint8_t *data, size_t len, uint8_t *digest);

/* 4.1: the two functions that SHA-1 and SHA-256 share. */
static inline uint32_t sha_choose(uint32_t x, uint32_t y, uint32_t z) {
    return (x & y) ^ (~x & z);
}

static inline uint32_t sha_majority(uint32_t x, uint32_t y, uint32_t z) {
    return (x & y) ^ (x & z) ^ (y & z);
}

#endif
