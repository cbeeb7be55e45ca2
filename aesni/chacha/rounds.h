/* ChaCha20's block function on vectors, in two layouts.
 *
 * In *rows*, four vectors hold VEC_BLOCKS blocks, each with its four rows of 16 bytes. That has the
 * least latency. In *words*, a *set* of 16 vectors holds VEC_WORDS blocks, a word in each, and the
 * rounds need no shuffles. Transposing four groups of rows gives a set, so word i of a vector's
 * 16-byte part p belongs to block VEC_BLOCKS * i + p. */
#ifndef AESNI_CHACHA_ROUNDS_H
#define AESNI_CHACHA_ROUNDS_H

#include "aesni/vector/blocks.h"
#include "aesni/vector/words.h"

enum { CHACHA_BLOCK = 64, STATE_WORDS = 16, COUNTER_WORD = 12, DOUBLE_ROUNDS = 10 };
enum { ROWS_BYTES = VEC_BLOCKS * CHACHA_BLOCK, SET_BYTES = VEC_WORDS * CHACHA_BLOCK };

BLOCKWISE(interleave_low_words, unpacklo_epi32, unpacklo_epi32, a, b)
BLOCKWISE(interleave_high_words, unpackhi_epi32, unpackhi_epi32, a, b)
BLOCKWISE(first_turned_down, shuffle_epi32, shuffle_epi32, a, 0x39)
BLOCKWISE(first_turned_up, shuffle_epi32, shuffle_epi32, a, 0x93)

/* "expand 32-byte k" */
INLINE vec constant_row(void) {
    return vec_constant(0x6b20657479622d32, 0x3320646e61707865);
}

INLINE vec rotate(vec words, int bits) {
    if (VEC_BYTES < 64 && bits == 16) {
        return vec_shuffle8(words, vec_constant(0x0d0c0f0e09080b0a, 0x0504070601000302));
    }
    if (VEC_BYTES < 64 && bits == 8) {
        return vec_shuffle8(words, vec_constant(0x0e0d0c0f0a09080b, 0x0605040702010003));
    }
    return vec_rotate32(words, bits);
}

/* One of the four lines of a quarter round. */
INLINE void mix(vec *a, vec *b, vec *c, vec *d, int line) {
    if (line % 2 == 0) {
        *a = vec_add32(*a, *b);
        *d = rotate(*d ^ *a, line == 0 ? 16 : 8);
    } else {
        *c = vec_add32(*c, *d);
        *b = rotate(*b ^ *c, line == 1 ? 12 : 7);
    }
}

/* Within each 16-byte part, of four vectors. */
INLINE void transpose_words(vec x[4]) {
    const vec low01 = interleave_low_words(x[0], x[1]), high01 = interleave_high_words(x[0], x[1]);
    const vec low23 = interleave_low_words(x[2], x[3]), high23 = interleave_high_words(x[2], x[3]);
    x[0] = vec_low_halves(low01, low23);
    x[1] = vec_high_halves(low01, low23);
    x[2] = vec_low_halves(high01, high23);
    x[3] = vec_high_halves(high01, high23);
}

/* Puts the first 16-byte parts of four vectors together, then the second parts, and so on. */
INLINE void transpose_parts(__attribute__((unused)) vec x[4]) {
#if VEC_BYTES == 64
    const vec even01 = vec_even_blocks(x[0], x[1]), odd01 = vec_odd_blocks(x[0], x[1]);
    const vec even23 = vec_even_blocks(x[2], x[3]), odd23 = vec_odd_blocks(x[2], x[3]);
    x[0] = vec_even_blocks(even01, even23);
    x[1] = vec_even_blocks(odd01, odd23);
    x[2] = vec_odd_blocks(even01, even23);
    x[3] = vec_odd_blocks(odd01, odd23);
#elif VEC_BYTES == 32
    const vec a = x[0], b = x[1], c = x[2], d = x[3];
    x[0] = _mm256_permute2x128_si256(a, b, 0x20);
    x[1] = _mm256_permute2x128_si256(c, d, 0x20);
    x[2] = _mm256_permute2x128_si256(a, b, 0x31);
    x[3] = _mm256_permute2x128_si256(c, d, 0x31);
#endif
}

/* The keystream of one or two groups of rows. Row b is the last to be ready, so it stays where it
 * is and the other three turn to meet it. */
INLINE void keystream_of_rows(vec start[][4], size_t groups, uint8_t *out) {
    vec x[2][4];
    UNROLLED for (size_t i = 0; i < 4 * groups; i++) {
        x[i / 4][i % 4] = start[i / 4][i % 4];
    }
    for (int round = 0; round < DOUBLE_ROUNDS; round++) {
        UNROLLED for (int line = 0; line < 8; line++) {
            UNROLLED for (size_t group = 0; group < groups; group++) {
                vec *a = &x[group][0], *b = &x[group][1], *c = &x[group][2], *d = &x[group][3];
                mix(a, b, c, d, line % 4);
                if (line % 4 == 3) {
                    *a = line == 3 ? first_turned_up(*a, *a) : first_turned_down(*a, *a);
                    *d = vec_swap_halves(*d);
                    *c = line == 3 ? first_turned_down(*c, *c) : first_turned_up(*c, *c);
                }
            }
        }
    }
    UNROLLED for (size_t group = 0; group < groups; group++) {
        UNROLLED for (int row = 0; row < 4; row++) {
            x[group][row] = vec_add32(x[group][row], start[group][row]);
        }
        transpose_parts(x[group]);
        UNROLLED for (int i = 0; i < 4; i++, out += VEC_BYTES) {
            vec_store(out, x[group][i]);
        }
    }
}

/* Adds the starting words to a set that has had its rounds, and XORs the result with the text. */
INLINE void xor_set(const vec *mixed, const vec *start, const uint8_t *in, uint8_t *out) {
    vec x[STATE_WORDS];
    UNROLLED for (int word = 0; word < STATE_WORDS; word++) {
        x[word] = vec_add32(mixed[word], start[word]);
        if (word % 4 == 3) {
            transpose_words(&x[word - 3]);
        }
    }
    UNROLLED for (int group = 0; group < 4; group++) {
        vec rows[4] = {x[group], x[4 + group], x[8 + group], x[12 + group]};
        transpose_parts(rows);
        UNROLLED for (int i = 0; i < 4; i++, in += VEC_BYTES, out += VEC_BYTES) {
            vec_store(out, rows[i] ^ vec_load(in));
        }
    }
}

INLINE void rounds_of_set(const vec *start, vec x[STATE_WORDS]) {
    UNROLLED for (int word = 0; word < STATE_WORDS; word++) {
        x[word] = start[word];
    }
    for (int round = 0; round < DOUBLE_ROUNDS; round++) {
        UNROLLED for (int line = 0; line < 8; line++) {
            const int slant = line / 4;
            UNROLLED for (int i = 0; i < 4; i++) {
                mix(&x[i], &x[4 + (i + slant) % 4], &x[8 + (i + 2 * slant) % 4],
                    &x[12 + (i + 3 * slant) % 4], line % 4);
            }
        }
    }
}

INLINE void xor_one_set(const vec *start, const uint8_t *in, uint8_t *out) {
    vec mixed[STATE_WORDS];
    rounds_of_set(start, mixed);
    __asm__ __volatile__("" : "+r"(start)); /* or the compiler keeps a second copy of the start */
    xor_set(mixed, start, in, out);
}

#endif
