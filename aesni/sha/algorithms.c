/* SHA-1 and SHA-256 (FIPS 180-4). kernelgen/sha.py writes their compression functions. Their states
 * are ABCD and E000, and ABEF and CDGH, with the first-named word highest. */
#include "aesni/sha/sha.h"

#include "aesni/vector/block.h"

extern sha_compress *const sha1_compress[SHA_STREAMS];
extern sha_compress *const sha256_compress[SHA_STREAMS];

static void sha1_digest(const struct sha_state *state, uint8_t *out) {
    block_store(out, block_reverse(state->words[0]));
    block_store_start(out + 16, block_reverse(state->words[1]), 4);
}

static void sha256_digest(const struct sha_state *state, uint8_t *out) {
    block_store(out, block_reverse(_mm_unpackhi_epi64(state->words[1], state->words[0])));
    block_store(out + 16, block_reverse(_mm_unpacklo_epi64(state->words[1], state->words[0])));
}

const struct sha_algorithm sha1_algorithm = {
    .digest_len = 20,
    .initial = {0x10325476, 0x98badcfe, 0xefcdab89, 0x67452301, 0, 0, 0, 0xc3d2e1f0},
    .compress = sha1_compress,
    .compress_vectors = sha1_compress_vectors,
    .digest = sha1_digest,
};

const struct sha_algorithm sha256_algorithm = {
    .digest_len = 32,
    .initial = {0x9b05688c, 0x510e527f, 0xbb67ae85, 0x6a09e667, 0x5be0cd19, 0x1f83d9ab, 0xa54ff53a,
                0x3c6ef372},
    .compress = sha256_compress,
    .compress_vectors = sha256_compress_vectors,
    .digest = sha256_digest,
};
