/* One message. The integer units run the rounds while the vector units make the schedule: two words
 * at a time, for as many blocks as a vector has room for. */
#ifndef AESNI_SHA512_ONE_H
#define AESNI_SHA512_ONE_H

#include "aesni/sha512/schedule.h"

enum { PAIRS = SHA512_BLOCK_WORDS / 2 };

/* Computes a value at this point. A round's instructions then stay in the order written, which
 * takes turns between the rotations and the rest, and is a tenth faster than the compiler's. */
INLINE uint64_t now(uint64_t value) {
    __asm__ __volatile__("" : : "r"(value));
    return value;
}

INLINE uint64_t rotated_now(uint64_t x, int bits) {
    return now(x >> bits | x << (64 - bits));
}

struct working {
    uint64_t words[SHA512_STATE_WORDS]; /* a, b, c and so on at round 0; each round renames them */
    uint64_t b_xor_c;                   /* the round before found it as a ^ b */
};

/* Two rounds' words plus their constants, for each block. */
typedef union {
    limb_vec whole;
    uint64_t words[VEC_BLOCKS][2];
} addends;

INLINE void word_round(struct working *w, int t, uint64_t addend) {
#define NAMED(name) w->words[((name) + SHA512_ROUNDS - t) % SHA512_STATE_WORDS]
    const uint64_t a = NAMED(0), b = NAMED(1), e = NAMED(4), f = NAMED(5), g = NAMED(6);
    uint64_t sum = now(NAMED(7) + addend), sigma1 = rotated_now(e, 14);
    const uint64_t from_g = now(~e & g), e18 = rotated_now(e, 18);
    const uint64_t from_f = now(e & f), e41 = rotated_now(e, 41);
    sum = now(sum + from_g);
    sigma1 = now(sigma1 ^ e18);
    sum = now(sum + from_f);
    sigma1 = now(sigma1 ^ e41);
    const uint64_t a_xor_b = now(a ^ b), a28 = rotated_now(a, 28);
    sum = now(sum + sigma1);
    const uint64_t a34 = rotated_now(a, 34), b_outvoted = now(w->b_xor_c & a_xor_b);
    NAMED(3) = now(NAMED(3) + sum);
    const uint64_t a39 = rotated_now(a, 39), two_rotations = now(a28 ^ a34);
    const uint64_t majority = now(b_outvoted ^ b), sigma0 = now(two_rotations ^ a39);
    NAMED(7) = now(now(sum + majority) + sigma0);
    w->b_xor_c = a_xor_b;
#undef NAMED
}

INLINE struct working start_block(const struct sha512_state *state) {
    struct working w = {.b_xor_c = state->words[1] ^ state->words[2]};
    UNROLLED for (int i = 0; i < SHA512_STATE_WORDS; i++) {
        w.words[i] = state->words[i];
    }
    return w;
}

INLINE void finish_block(struct sha512_state *state, struct working *w) {
    UNROLLED for (int i = 0; i < SHA512_STATE_WORDS; i++) {
        state->words[i] = w->words[i] += state->words[i];
    }
    w->b_xor_c = w->words[1] ^ w->words[2];
    FORGET_LOADS();
}

INLINE void set_addends(addends *pair, limb_vec words, const uint64_t *constants) {
    pair->whole = words + (limb_vec)vec_broadcast(block_load(constants));
    FORGET_LOADS(); /* loading a word is cheaper than extracting it */
}

/* The second word of `low`, then the first of `high`. */
INLINE limb_vec straddle(limb_vec low, limb_vec high) {
    return (limb_vec)VEC_INTRINSIC(alignr_epi8)((vec)high, (vec)low, 8);
}

/* Sixteen rounds, which also make the addends of the next sixteen. */
INLINE void rounds_and_schedule(struct working *w, limb_vec *latest, addends *pairs,
                                const uint64_t *next_constants) {
    UNROLLED for (int i = 0; i < PAIRS; i++) {
        word_round(w, 2 * i, pairs[i].words[0][0]);
        latest[i] = next_word(latest[i], straddle(latest[i], latest[(i + 1) % PAIRS]),
                              straddle(latest[(i + 4) % PAIRS], latest[(i + 5) % PAIRS]),
                              latest[(i + 7) % PAIRS]);
        word_round(w, 2 * i + 1, pairs[i].words[0][1]);
        set_addends(&pairs[PAIRS + i], latest[i], next_constants + 2 * i);
    }
}

INLINE void rounds_alone(struct working *w, const addends *pairs, int block) {
    UNROLLED for (int t = 0; t < SHA512_BLOCK_WORDS; t++) {
        word_round(w, t, pairs[t / 2].words[block][t % 2]);
    }
}

INLINE void compress_one(struct sha512_stream *stream, size_t blocks) {
    addends pairs[SHA512_ROUNDS / 2], *const last = pairs + SHA512_ROUNDS / 2 - PAIRS;
    struct working w = start_block(&stream->state);
    while (blocks > 0) {
        const size_t taken = blocks < VEC_BLOCKS ? blocks : VEC_BLOCKS;
        const uint8_t *first = stream->data, *second = first + (taken - 1) * SHA512_BLOCK;
        stream->data += taken * SHA512_BLOCK;
        blocks -= taken;
        limb_vec latest[PAIRS];
        UNROLLED for (int i = 0; i < PAIRS; i++) {
            latest[i] =
                from_big_endian(vec_join(block_load(first + 16 * i), block_load(second + 16 * i)));
            set_addends(&pairs[i], latest[i], sha512_round_constants + 2 * i);
        }
        const uint64_t *constants = sha512_round_constants;
        for (addends *next = pairs; next < last; next += PAIRS) {
            rounds_and_schedule(&w, latest, next, constants += SHA512_BLOCK_WORDS);
        }
        rounds_alone(&w, last, 0);
        finish_block(&stream->state, &w);
        if (taken > 1) {
            for (const addends *next = pairs; next <= last; next += PAIRS) {
                rounds_alone(&w, next, VEC_BLOCKS - 1);
            }
            finish_block(&stream->state, &w);
        }
    }
    explicit_bzero(pairs, sizeof pairs);
}

#endif
