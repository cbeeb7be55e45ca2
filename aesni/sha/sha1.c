/* The SHA-1 compression function (FIPS 180-4) on interleaved streams. The state is two vectors,
 * ABCD and E000, with the first-named word highest. */
#include "aesni/sha/sha.h"
#include "aesni/unroll.h"

#include <immintrin.h>

INLINE __m128i reverse_bytes(__m128i words) {
    return _mm_shuffle_epi8(words,
                            _mm_set_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
}

/* Words 4 * quad to 4 * quad + 3 of the message schedule, whose last 16 are in `recent`. */
INLINE __m128i schedule(int quad, const __m128i recent[4], const uint8_t *block) {
    if (quad < 4) {
        return reverse_bytes(_mm_loadu_si128((const __m128i *)block + quad));
    }
    const __m128i partial = _mm_sha1msg1_epu32(recent[quad % 4], recent[(quad + 1) % 4]);
    return _mm_sha1msg2_epu32(partial ^ recent[(quad + 2) % 4], recent[(quad + 3) % 4]);
}

/* The instruction takes its round function as a literal. */
INLINE __m128i four_rounds(int quad, __m128i abcd, __m128i words_plus_e) {
    switch (quad / 5) {
    case 0:
        return _mm_sha1rnds4_epu32(abcd, words_plus_e, 0);
    case 1:
        return _mm_sha1rnds4_epu32(abcd, words_plus_e, 1);
    case 2:
        return _mm_sha1rnds4_epu32(abcd, words_plus_e, 2);
    default:
        return _mm_sha1rnds4_epu32(abcd, words_plus_e, 3);
    }
}

INLINE void compress_streams(int count, struct sha_stream *streams, size_t blocks) {
    __m128i abcd[SHA_STREAMS];
    __m128i earlier[SHA_STREAMS]; /* ABCD four rounds ago, whose A has become E */
    __m128i recent[SHA_STREAMS][4];
    UNROLLED for (int s = 0; s < count; s++) {
        abcd[s] = streams[s].state.words[0];
    }
    for (; blocks > 0; blocks--) {
        UNROLLED for (int quad = 0; quad < 20; quad++) {
            UNROLLED for (int s = 0; s < count; s++) {
                const __m128i words = schedule(quad, recent[s], streams[s].data);
                const __m128i words_plus_e = quad ? _mm_sha1nexte_epu32(earlier[s], words)
                                                  : _mm_add_epi32(streams[s].state.words[1], words);
                recent[s][quad % 4] = words;
                earlier[s] = abcd[s];
                abcd[s] = four_rounds(quad, abcd[s], words_plus_e);
                PIN(abcd[s]);
            }
        }
        UNROLLED for (int s = 0; s < count; s++) {
            __m128i *state = streams[s].state.words;
            state[0] = abcd[s] = _mm_add_epi32(abcd[s], state[0]);
            state[1] = _mm_sha1nexte_epu32(earlier[s], state[1]);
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
    _mm_storeu_si128((__m128i *)out, reverse_bytes(state->words[0]));
    _mm_storeu_si128((__m128i *)out + 1, reverse_bytes(state->words[1]));
}

const struct sha_algorithm sha1_algorithm = {
    .digest_len = 20,
    .initial = {0x10325476, 0x98badcfe, 0xefcdab89, 0x67452301, 0, 0, 0, 0xc3d2e1f0},
    .best_streams = 4,
    .compress = compress,
    .digest = digest,
};
