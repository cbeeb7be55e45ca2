/* SHA-1 and SHA-256 (FIPS 180-4). They pad and chain alike, and differ in how they fold a block. */
#ifndef REF_SHA_H
#define REF_SHA_H

#include <stddef.h>
#include <stdint.h>

enum { SHA_BLOCK = 64, SHA_MAX_WORDS = 8, SHA_MAX_DIGEST = 4 * SHA_MAX_WORDS };

typedef struct sha_algorithm {
    size_t digest_len;
    uint32_t initial_hash[SHA_MAX_WORDS];
    void (*compress)(uint32_t hash[SHA_MAX_WORDS], const uint8_t block[SHA_BLOCK]);
} sha_algorithm;

extern const sha_algorithm sha1;
extern const sha_algorithm sha256;

typedef struct sha_state {
    const sha_algorithm *algorithm;
    uint32_t hash[SHA_MAX_WORDS];
    uint8_t block[SHA_BLOCK]; /* the last `length % SHA_BLOCK` bytes, not yet compressed */
    uint64_t length;
} sha_state;

void sha_begin(sha_state *state, const sha_algorithm *algorithm);
void sha_update(sha_state *state, const uint8_t *data, size_t len);
void sha_finish(sha_state *state, uint8_t *digest);

/* All three steps at once. */
void sha_digest(const sha_algorithm *algorithm, const uint8_t *data, size_t len, uint8_t *digest);

/* 4.1: the two functions that both algorithms use. */
static inline uint32_t sha_choose(uint32_t x, uint32_t y, uint32_t z) {
    return (x & y) ^ (~x & z);
}

static inline uint32_t sha_majority(uint32_t x, uint32_t y, uint32_t z) {
    return (x & y) ^ (x & z) ^ (y & z);
}

#endif
