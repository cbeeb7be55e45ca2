/* SHA-1 and SHA-256 (FIPS 180-4) on AVX-512's ordinary instructions. A vector holds the same word
 * of 16 messages. With enough messages, two such sets are interleaved, which hides the latency of a
 * round. */
#define VEC_BYTES 64
#include "aesni/sha/sha.h"
#include "aesni/vector/blocks.h"
#include "aesni/vector/words.h"

#include <stdbool.h>

enum { MAX_SETS = 2, STATE_WORDS = 8, BLOCK_WORDS = 16 };
enum { SCHEDULE_LEAD = 6 }; /* rounds between the making of a word and its use */
_Static_assert((int)VEC_WORDS == SHA_VECTOR_LANES, "a word of each lane");

extern const uint32_t sha256_round_constants[64];

struct set {
    vec state[STATE_WORDS];    /* a, b, c and so on at round 0; each round renames them */
    vec schedule[BLOCK_WORDS]; /* the latest words */
};

/* Sorts the words of a state's vectors into those at even places and those at odd. Done three
 * times, that turns the states of 16 streams into a vector for each word. */
INLINE void unzip(vec *vectors) {
    const vec_words even = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    vec sorted[STATE_WORDS];
    UNROLLED for (int i = 0; i < STATE_WORDS; i++) {
        sorted[i / 2 + i % 2 * STATE_WORDS / 2] =
            vec_permute32(vectors[i & ~1], vectors[i | 1], even + i % 2);
    }
    UNROLLED for (int i = 0; i < STATE_WORDS; i++) {
        vectors[i] = sorted[i];
    }
}

INLINE void zip(vec *vectors) {
    const vec_words low = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    vec mixed[STATE_WORDS];
    UNROLLED for (int i = 0; i < STATE_WORDS; i++) {
        mixed[i] = vec_permute32(vectors[i / 2], vectors[(i + STATE_WORDS) / 2], low + i % 2 * 8);
    }
    UNROLLED for (int i = 0; i < STATE_WORDS; i++) {
        vectors[i] = mixed[i];
    }
}

/* Two messages' words in turn, from the low or the high half of each 16 bytes. The permutation
 * overwrites its input, and reading that again is cheaper than copying it. */
INLINE vec read_two(const uint8_t *first, vec second, int high) {
    const vec_words low = {0, 16, 1, 17, 4, 20, 5, 21, 8, 24, 9, 25, 12, 28, 13, 29};
    return vec_permute32_reversed(*(const volatile unaligned_vec *)first, second, low + 2 * high);
}

/* Turns a block of each message into a vector for each word. */
INLINE void read_blocks(vec *words, const uint8_t *const *data, size_t offset) {
    vec fours[4][4]; /* [i][k] has words k, 4 + k, 8 + k and 12 + k of messages 4i to 4i + 3 */
    UNROLLED for (int i = 0; i < 4; i++) {
        const uint8_t *const *four = data + 4 * i;
        const vec second = vec_load(four[1] + offset), fourth = vec_load(four[3] + offset);
        UNROLLED for (int high = 0; high < 2; high++) {
            const vec a = read_two(four[0] + offset, second, high);
            const vec b = read_two(four[2] + offset, fourth, high);
            fours[i][2 * high] = vec_low_halves(a, b);
            fours[i][2 * high + 1] = vec_high_halves(a, b);
        }
    }
    UNROLLED for (int k = 0; k < 4; k++) {
        const vec even[2] = {vec_even_blocks(fours[0][k], fours[1][k]),
                             vec_even_blocks(fours[2][k], fours[3][k])};
        const vec odd[2] = {vec_odd_blocks(fours[0][k], fours[1][k]),
                            vec_odd_blocks(fours[2][k], fours[3][k])};
        words[k] = vec_even_blocks(even[0], even[1]);
        words[4 + k] = vec_even_blocks(odd[0], odd[1]);
        words[8 + k] = vec_odd_blocks(even[0], even[1]);
        words[12 + k] = vec_odd_blocks(odd[0], odd[1]);
    }
}

INLINE vec add3(vec a, vec b, vec c) {
    return vec_add32(vec_add32(a, b), c);
}

INLINE vec *earlier(struct set *set, int round, int back) {
    return &set->schedule[(round + BLOCK_WORDS - back) % BLOCK_WORDS];
}

/* The working variable `name`, from 0 for a, of `count`. */
INLINE vec *variable(struct set *set, int round, int name, int count) {
    return &set->state[(name + count - round % count) % count];
}

INLINE vec sha1_word(struct set *set, int t) {
    const vec old = vec_xor3(*earlier(set, t, 16), *earlier(set, t, 14), *earlier(set, t, 8));
    return vec_rotate32(old ^ *earlier(set, t, 3), 1);
}

/* In both algorithms, the terms that do not depend on the previous round are summed first. */
INLINE void sha1_round(struct set *set, int t) {
    static const uint32_t constants[] = {0x5a827999, 0x6ed9eba1, 0x8f1bbcdc, 0xca62c1d6};
    vec *b = variable(set, t, 1, 5), *e = variable(set, t, 4, 5);
    const vec a = *variable(set, t, 0, 5), c = *variable(set, t, 2, 5), d = *variable(set, t, 3, 5);
    vec rotated = vec_rotate32(*b, 30);
    PIN(rotated);
    PIN(*b);
    const vec f = t / 20 == 0   ? vec_choose(*b, c, d)
                  : t / 20 == 2 ? vec_majority(*b, c, d)
                                : vec_xor3(*b, c, d);
    *b = rotated;
    vec sum = add3(*e, vec_repeat32(constants[t / 20]), *earlier(set, t, 0));
    PIN(sum);
    sum = vec_add32(sum, f);
    PIN(sum);
    *e = vec_add32(sum, vec_rotate32(a, 5));
    PIN(*e);
}

INLINE vec big_sigma(vec x, int i, int j, int k) {
    return vec_xor3(vec_rotate32(x, 32 - i), vec_rotate32(x, 32 - j), vec_rotate32(x, 32 - k));
}

INLINE vec small_sigma(vec x, int i, int j, int shift) {
    return vec_xor3(vec_rotate32(x, 32 - i), vec_rotate32(x, 32 - j), vec_right32(x, shift));
}

INLINE vec sha256_word(struct set *set, int t) {
    const vec old = add3(*earlier(set, t, 16), *earlier(set, t, 7),
                         small_sigma(*earlier(set, t, 15), 7, 18, 3));
    return vec_add32(old, small_sigma(*earlier(set, t, 2), 17, 19, 10));
}

INLINE void sha256_round(struct set *set, int t) {
    vec *d = variable(set, t, 3, 8), *h = variable(set, t, 7, 8);
    const vec a = *variable(set, t, 0, 8), b = *variable(set, t, 1, 8), c = *variable(set, t, 2, 8);
    const vec e = *variable(set, t, 4, 8), f = *variable(set, t, 5, 8), g = *variable(set, t, 6, 8);
    vec sum = add3(*h, vec_repeat32(sha256_round_constants[t]), *earlier(set, t, 0));
    PIN(sum);
    sum = vec_add32(sum, vec_choose(e, f, g));
    PIN(sum);
    sum = vec_add32(sum, big_sigma(e, 6, 11, 25));
    *d = vec_add32(*d, sum);
    PIN(*d);
    vec mixed = vec_add32(vec_majority(a, b, c), big_sigma(a, 2, 13, 22));
    PIN(mixed);
    *h = vec_add32(sum, mixed);
    PIN(*h);
}

/* One block from each stream, at `offset`. `saved` holds the words of a sha_state. */
INLINE void compress_block(bool sha1, int sets, vec saved[][STATE_WORDS],
                           const uint8_t *const *data, size_t offset) {
    static const int places[2][STATE_WORDS] = {{3, 2, 7, 6, 1, 0, 5, 4}, {3, 2, 1, 0, 7}};
    const int words = sha1 ? 5 : 8, rounds = sha1 ? 80 : 64;
    struct set all[MAX_SETS];
    UNROLLED for (int s = 0; s < sets; s++) {
        read_blocks(all[s].schedule, data + s * VEC_WORDS, offset);
        UNROLLED for (int i = 0; i < words; i++) {
            all[s].state[i] = saved[s][places[sha1][i]];
        }
    }
    UNROLLED for (int t = 0; t < rounds; t++) {
        UNROLLED for (int s = 0; s < sets; s++) {
            if (sha1) {
                sha1_round(all + s, t);
            } else {
                sha256_round(all + s, t);
            }
            const int next = t + SCHEDULE_LEAD;
            if (next >= BLOCK_WORDS && next < rounds) {
                vec word = sha1 ? sha1_word(all + s, next) : sha256_word(all + s, next);
                PIN(word);
                *earlier(all + s, next, 0) = word;
            }
        }
    }
    UNROLLED for (int s = 0; s < sets; s++) {
        UNROLLED for (int i = 0; i < words; i++) {
            saved[s][places[sha1][i]] = vec_add32(saved[s][places[sha1][i]], all[s].state[i]);
        }
    }
}

/* A spare lane repeats the first stream. */
INLINE void compress(bool sha1, int sets, struct sha_stream *streams, size_t count, size_t blocks) {
    struct sha_stream *lanes[MAX_SETS * VEC_WORDS];
    const uint8_t *data[MAX_SETS * VEC_WORDS];
    vec saved[MAX_SETS][STATE_WORDS];
    for (size_t i = 0; i < (size_t)sets * VEC_WORDS; i++) {
        lanes[i] = streams + (i < count ? i : 0);
        data[i] = lanes[i]->data;
    }
    UNROLLED for (int s = 0; s < sets; s++) {
        UNROLLED for (int i = 0; i < STATE_WORDS; i++) {
            struct sha_stream **pair = lanes + s * VEC_WORDS + 2 * i;
            saved[s][i] = vec_load_halves(&pair[0]->state, &pair[1]->state);
        }
        UNROLLED for (int pass = 0; pass < 3; pass++) {
            unzip(saved[s]);
        }
    }
    for (size_t offset = 0; offset < blocks * SHA_BLOCK; offset += SHA_BLOCK) {
        compress_block(sha1, sets, saved, data, offset);
    }
    UNROLLED for (int s = 0; s < sets; s++) {
        UNROLLED for (int pass = 0; pass < 3; pass++) {
            zip(saved[s]);
        }
        UNROLLED for (int i = 0; i < STATE_WORDS; i++) {
            struct sha_stream **pair = lanes + s * VEC_WORDS + 2 * i;
            vec_store_halves(&pair[0]->state, &pair[1]->state, saved[s][i]);
        }
    }
    for (size_t i = 0; i < count; i++) {
        streams[i].data += blocks * SHA_BLOCK;
    }
}

void sha1_compress_vectors(struct sha_stream *streams, size_t count, size_t blocks) {
    if (count <= VEC_WORDS) {
        compress(true, 1, streams, count, blocks);
    } else {
        compress(true, 2, streams, count, blocks);
    }
}

void sha256_compress_vectors(struct sha_stream *streams, size_t count, size_t blocks) {
    if (count <= VEC_WORDS) {
        compress(false, 1, streams, count, blocks);
    } else {
        compress(false, 2, streams, count, blocks);
    }
}
