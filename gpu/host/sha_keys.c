/* SHA's padding, and HMAC's keys. */
#include <string.h>

#include "gpu/host/arithmetic.h"
#include "gpu/host/keys.h"
#include "gpu/kernels/sha.h"

void gpu_sha_initial_state(uint32_t digest_words, u32 state[8]) {
    static const u32 sha1[8] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
    static const u32 sha256[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                  0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
    memcpy(state, digest_words == SHA1_WORDS ? sha1 : sha256, sizeof sha1);
}

size_t gpu_sha_padded_length(size_t len) {
    return round_up(len + 1 + sizeof(uint64_t), SHA_BLOCK_BYTES);
}

void gpu_sha_pad(uint8_t *message, size_t len, size_t preceding) {
    const uint64_t bits = __builtin_bswap64(8 * (uint64_t)(preceding + len));
    const size_t length_at = gpu_sha_padded_length(len) - sizeof bits;
    message[len] = 0x80;
    memset(message + len + 1, 0, length_at - len - 1);
    memcpy(message + length_at, &bits, sizeof bits);
}

/* Every word of the blocks is first XORed with `pad`. */
static void absorb(uint32_t digest_words, u32 *state, const void *blocks, size_t len, u32 pad) {
    u32 w[16];
    for (size_t at = 0; at < len; at += sizeof w) {
        memcpy(w, (const uint8_t *)blocks + at, sizeof w);
        for (size_t i = 0; i < 16; i++) {
            w[i] = swap_bytes(w[i]) ^ pad;
        }
        sha_compress(digest_words, state, w);
    }
    explicit_bzero(w, sizeof w);
}

static void hash_long_key(uint32_t digest_words, gpu_bytes secret, u32 *digest) {
    const size_t rest = secret.len % SHA_BLOCK_BYTES, whole = secret.len - rest;
    uint8_t tail[2 * SHA_BLOCK_BYTES];
    u32 state[8];
    memcpy(tail, secret.data + whole, rest);
    gpu_sha_pad(tail, rest, whole);
    gpu_sha_initial_state(digest_words, state);
    absorb(digest_words, state, secret.data, whole, 0);
    absorb(digest_words, state, tail, gpu_sha_padded_length(rest), 0);
    for (size_t i = 0; i < digest_words; i++) {
        digest[i] = swap_bytes(state[i]);
    }
    explicit_bzero(tail, sizeof tail);
    explicit_bzero(state, sizeof state);
}

gpu_key *gpu_hmac_key(uint32_t digest_words, gpu_bytes secret) {
    static const u32 pads[2] = {0x5c5c5c5c, 0x36363636};
    gpu_key *key = gpu_key_allocate(4);
    if (!key) {
        return NULL;
    }
    u32 block[16] = {0}, state[8];
    if (secret.len > sizeof block) {
        hash_long_key(digest_words, secret, block);
    } else if (secret.len) {
        memcpy(block, secret.data, secret.len);
    }
    for (size_t i = 0; i < 2; i++) {
        gpu_sha_initial_state(digest_words, state);
        absorb(digest_words, state, block, sizeof block, pads[i]);
        memcpy(&key->image[2 * i], state, sizeof state);
    }
    explicit_bzero(block, sizeof block);
    explicit_bzero(state, sizeof state);
    return key;
}
