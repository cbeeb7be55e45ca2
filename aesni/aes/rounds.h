/* AES rounds on `count` independent vectors under one key.
 *
 * One body serves all key sizes: the rounds that a longer key adds come first, behind a branch, and
 * the nine that every size has are counted from the end of the schedule. */
#ifndef AESNI_AES_ROUNDS_H
#define AESNI_AES_ROUNDS_H

#include "aesni/aes/vector.h"

enum direction { ENCRYPT, DECRYPT };
enum { COMMON_ROUNDS = AES_MIN_ROUNDS - 1 };

/* A copy of what the loops need of a key, which a store to the output cannot be taken to change. */
struct schedule {
    const __m128i *first;
    const __m128i *common;
};

INLINE struct schedule schedule_of(const struct aes_key *key) {
    return (struct schedule){key->round_keys, key->round_keys + key->rounds - COMMON_ROUNDS};
}

/* Read afresh at each use. Otherwise the compiler loads the round keys early, only to copy them to
 * the stack for want of registers. */
INLINE vec load_round_key(const __m128i *round_key) {
#if VEC_BLOCKS == 2
    vec key;
    __asm__ __volatile__("vbroadcasti128 %1, %0" : "=x"(key) : "m"(*round_key));
    return key;
#else
    return *(const volatile __m128i *)round_key;
#endif
}

INLINE vec first_round_key(struct schedule keys) {
    return load_round_key(keys.first);
}

INLINE vec last_round_key(struct schedule keys) {
    return load_round_key(keys.common + COMMON_ROUNDS);
}

INLINE void aes_round(enum direction direction, vec *state, int count, const __m128i *round_key) {
    const vec key = load_round_key(round_key);
    UNROLLED for (int i = 0; i < count; i++) {
        state[i] = direction == ENCRYPT ? vec_aesenc(state[i], key) : vec_aesdec(state[i], key);
        PIN(state[i]);
    }
}

INLINE void aes_extra_rounds(enum direction direction, vec *state, int count,
                             struct schedule keys) {
    if (keys.common > keys.first + 1) {
        aes_round(direction, state, count, keys.first + 1);
        aes_round(direction, state, count, keys.first + 2);
        if (keys.common > keys.first + 3) {
            aes_round(direction, state, count, keys.first + 3);
            aes_round(direction, state, count, keys.first + 4);
        }
    }
}

/* All but the first key addition and the last round, into which the modes fold their own XORs. */
INLINE void aes_middle_rounds(enum direction direction, vec *state, int count,
                              struct schedule keys) {
    aes_extra_rounds(direction, state, count, keys);
    UNROLLED for (int round = 0; round < COMMON_ROUNDS; round++) {
        aes_round(direction, state, count, keys.common + round);
    }
}

INLINE vec aes_last_round(enum direction direction, vec state, vec key) {
    return direction == ENCRYPT ? vec_aesenclast(state, key) : vec_aesdeclast(state, key);
}

INLINE vec aes_vector(enum direction direction, vec blocks, struct schedule keys) {
    blocks ^= first_round_key(keys);
    aes_middle_rounds(direction, &blocks, 1, keys);
    return aes_last_round(direction, blocks, last_round_key(keys));
}

INLINE __m128i aes_block(enum direction direction, __m128i block, struct schedule keys) {
    return vec_first(aes_vector(direction, vec_from_block(block), keys));
}

/* A message and how much of it is left. */
struct cursor {
    const uint8_t *in;
    uint8_t *out;
    size_t left;
};

INLINE struct cursor cursor_of(const struct aesni_job *job) {
    return (struct cursor){job->in, job->out, job->len};
}

INLINE void advance(struct cursor *at, size_t bytes) {
    at->in += bytes;
    at->out += bytes;
    at->left -= bytes;
}

/* Calls `step(count, at, ...)`, which advances by a constant `count` of vectors, until less than a
 * vector is left. The short steps are independent, so the processor overlaps them. */
#define FOR_WHOLE_VECTORS(step, at, ...)                                                           \
    do {                                                                                           \
        while ((at)->left >= GROUP_BYTES) {                                                        \
            step(GROUP_VECS, at, __VA_ARGS__);                                                     \
        }                                                                                          \
        if ((at)->left & 4 * VEC_BYTES) {                                                          \
            step(4, at, __VA_ARGS__);                                                              \
        }                                                                                          \
        if ((at)->left & 2 * VEC_BYTES) {                                                          \
            step(2, at, __VA_ARGS__);                                                              \
        }                                                                                          \
        if ((at)->left & VEC_BYTES) {                                                              \
            step(1, at, __VA_ARGS__);                                                              \
        }                                                                                          \
    } while (0)

/* Reads `count` vectors and takes them through all but the last round. */
INLINE void aes_start_on_input(enum direction direction, vec *state, int count, const uint8_t *in,
                               struct schedule keys) {
    const vec first_key = first_round_key(keys);
    UNROLLED for (int i = 0; i < count; i++) {
        state[i] = vec_load(in + i * VEC_BYTES) ^ first_key;
    }
    aes_middle_rounds(direction, state, count, keys);
}

#endif
