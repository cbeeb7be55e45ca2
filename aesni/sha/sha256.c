/* The SHA-256 compression function (FIPS 180-4) on interleaved streams. The state is two vectors,
 * ABEF and CDGH, with the first-named word highest. */
#include "aesni/sha/sha.h"
#include "aesni/unroll.h"

#include <immintrin.h>

_Alignas(16) static const uint32_t round_constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

INLINE __m128i swap_word_bytes(__m128i words) {
    return _mm_shuffle_epi8(words,
                            _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3));
}

/* Words 4 * quad to 4 * quad + 3 of the message schedule, whose last 16 are in `recent`. */
INLINE __m128i schedule(int quad, const __m128i recent[4], const uint8_t *block) {
    if (quad < 4) {
        return swap_word_bytes(_mm_loadu_si128((const __m128i *)block + quad));
    }
    const __m128i newest = recent[(quad + 3) % 4];
    const __m128i partial = _mm_sha256msg1_epu32(recent[quad % 4], recent[(quad + 1) % 4]);
    const __m128i seven_back = _mm_alignr_epi8(newest, recent[(quad + 2) % 4], 4);
    return _mm_sha256msg2_epu32(_mm_add_epi32(partial, seven_back), newest);
}

INLINE void compress_streams(int count, struct sha_stream *streams, size_t blocks) {
    __m128i abef[SHA_STREAMS];
    __m128i cdgh[SHA_STREAMS];
    __m128i recent[SHA_STREAMS][4];
    UNROLLED for (int s = 0; s < count; s++) {
        abef[s] = streams[s].state.words[0];
        cdgh[s] = streams[s].state.words[1];
    }
    for (; blocks > 0; blocks--) {
        UNROLLED for (int quad = 0; quad < 16; quad++) {
            UNROLLED for (int s = 0; s < count; s++) {
                recent[s][quad % 4] = schedule(quad, recent[s], streams[s].data);
                const __m128i words =
                    _mm_add_epi32(recent[s][quad % 4], ((const __m128i *)round_constants)[quad]);
                cdgh[s] = _mm_sha256rnds2_epu32(cdgh[s], abef[s], words);
                abef[s] = _mm_sha256rnds2_epu32(abef[s], cdgh[s], _mm_shuffle_epi32(words, 0x0e));
                PIN(abef[s]);
            }
        }
        UNROLLED for (int s = 0; s < count; s++) {
            __m128i *state = streams[s].state.words;
            state[0] = abef[s] = _mm_add_epi32(abef[s], state[0]);
            state[1] = cdgh[s] = _mm_add_epi32(cdgh[s], state[1]);
            streams[s].data += SHA_BLOCK;
        }
    }
}

static void compress(struct sha_stream *streams, size_t count, size_t blocks) {
    if (count == 1) {
        compress_streams(1, streams, blocks);
    } else if (count == 2) {
        compress_streams(2, streams, blocks);
    } else if (count == 3) {
        compress_streams(3, streams, blocks);
    } else {
        compress_streams(4, streams, blocks);
    }
}

static void digest(const struct sha_state *state, uint8_t out[SHA_MAX_DIGEST]) {
    const __m128i abef = swap_word_bytes(_mm_shuffle_epi32(state->words[0], 0x1b));
    const __m128i cdgh = swap_word_bytes(_mm_shuffle_epi32(state->words[1], 0x1b));
    _mm_storeu_si128((__m128i *)out, _mm_unpacklo_epi64(abef, cdgh));
    _mm_storeu_si128((__m128i *)out + 1, _mm_unpackhi_epi64(abef, cdgh));
}

const struct sha_algorithm sha256_algorithm = {
    .digest_len = 32,
    .initial = {0x9b05688c, 0x510e527f, 0xbb67ae85, 0x6a09e667, 0x5be0cd19, 0x1f83d9ab, 0xa54ff53a,
                0x3c6ef372},
    .best_streams = 4,
    .compress = compress,
    .digest = digest,
};
