/* SHA-1 and SHA-256 (FIPS 180-4). kernelgen/sha.py writes their compression functions. Their states
 * are ABCD and E000, and ABEF and CDGH, with the first-named word highest. */
#include "aesni/sha/sha.h"

#include <immintrin.h>

extern sha_compress *const sha1_compress[SHA_STREAMS];
extern sha_compress *const sha256_compress[SHA_STREAMS];

static void store_reversed(uint8_t *to, __m128i words) {
    const __m128i reverse = _mm_set_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    _mm_storeu_si128((__m128i *)to, _mm_shuffle_epi8(words, reverse));
}

static void sha1_digest(const struct sha_state *state, uint8_t out[SHA_MAX_DIGEST]) {
    store_reversed(out, state->words[0]);
    store_reversed(out + 16, state->words[1]);
}

static void sha256_digest(const struct sha_state *state, uint8_t out[SHA_MAX_DIGEST]) {
    store_reversed(out, _mm_unpackhi_epi64(state->words[1], state->words[0]));
    store_reversed(out + 16, _mm_unpacklo_epi64(state->words[1], state->words[0]));
}

const struct sha_algorithm sha1_algorithm = {
    .digest_len = 20,
    .initial = {0x10325476, 0x98badcfe, 0xefcdab89, 0x67452301, 0, 0, 0, 0xc3d2e1f0},
    .compress = sha1_compress,
    .digest = sha1_digest,
};

const struct sha_algorithm sha256_algorithm = {
    .digest_len = 32,
    .initial = {0x9b05688c, 0x510e527f, 0xbb67ae85, 0x6a09e667, 0x5be0cd19, 0x1f83d9ab, 0xa54ff53a,
                0x3c6ef372},
    .compress = sha256_compress,
    .digest = sha256_digest,
};
