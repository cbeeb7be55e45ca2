/* AES rounds on `count` independent vectors under one key.
 *
 * One body serves all key sizes: the rounds that a longer key adds come first, behind a branch, and
 * the nine that every size has are counted from the end of the schedule. */
#ifndef AESNI_AES_ROUNDS_H
#define AESNI_AES_ROUNDS_H

#include "aesni/aes/group.h"

enum direction { ENCRYPT, DECRYPT };
enum { COMMON_ROUNDS = AES_MIN_ROUNDS - 1 };

/* A local copy of what the loops need of a key. Without it, the compiler must assume that each
 * store to the output may change the key. */
struct schedule {
    const __m128i *first;
    const __m128i *common;
};

INLINE struct schedule schedule_of(const struct aes_key *key) {
    return (struct schedule){key->round_keys, key->round_keys + key->rounds - COMMON_ROUNDS};
}

/* With 16 registers, a round key is loaded at each use. Otherwise the compiler loads the round keys
 * early, and then spills them to the stack. */
INLINE vec load_round_key(const __m128i *keys, size_t index) {
#if VEC_BYTES == 64
    return vec_broadcast(keys[index]);
#elif VEC_BYTES == 32
    /* Indexing an array gives one base register and offsets. Otherwise each address would get a
     * register. */
    const __m128i(*array)[AES_MAX_ROUNDS + 1] = (const void *)keys;
    vec key;
    __asm__ __volatile__("vbroadcasti128 %1, %0" : "=x"(key) : "m"((*array)[index]));
    return key;
#else
    return ((const volatile __m128i *)keys)[index];
#endif
}

INLINE vec first_round_key(struct schedule keys) {
    return load_round_key(keys.first, 0);
}

INLINE vec last_round_key(struct schedule keys) {
    return load_round_key(keys.common, COMMON_ROUNDS);
}

INLINE void aes_round_with(enum direction direction, vec *state, int count, vec key) {
    UNROLLED for (int i = 0; i < count; i++) {
        state[i] = direction == ENCRYPT ? vec_aesenc(state[i], key) : vec_aesdec(state[i], key);
        PIN(state[i]);
    }
}

INLINE void aes_round(enum direction direction, vec *state, int count, const __m128i *keys,
                      size_t index) {
    aes_round_with(direction, state, count, load_round_key(keys, index));
}

INLINE void aes_extra_rounds(enum direction direction, vec *state, int count,
                             struct schedule keys) {
    if (keys.common > keys.first + 1) {
        aes_round(direction, state, count, keys.first, 1);
        aes_round(direction, state, count, keys.first, 2);
        if (keys.common > keys.first + 3) {
            aes_round(direction, state, count, keys.first, 3);
            aes_round(direction, state, count, keys.first, 4);
        }
    }
}

/* All but the first key addition and the last round, into which the modes fold their own XORs. */
INLINE void aes_middle_rounds(enum direction direction, vec *state, int count,
                              struct schedule keys) {
    aes_extra_rounds(direction, state, count, keys);
    UNROLLED for (int round = 0; round < COMMON_ROUNDS; round++) {
        aes_round(direction, state, count, keys.common, round);
    }
}

INLINE vec aes_last_round(enum direction direction, vec state, vec key) {
    return direction == ENCRYPT ? vec_aesenclast(state, key) : vec_aesdeclast(state, key);
}

/* Encryption of one block, in the narrowest registers: wider ones take longer on some CPUs. */
INLINE __m128i block_middle_rounds(__m128i state, struct schedule keys) {
    UNROLLED for (int round = 1; round < 5; round += 2) {
        if (keys.common > keys.first + round) {
            state = _mm_aesenc_si128(state, keys.first[round]);
            state = _mm_aesenc_si128(state, keys.first[round + 1]);
        }
    }
    UNROLLED for (int round = 0; round < COMMON_ROUNDS; round++) {
        state = _mm_aesenc_si128(state, keys.common[round]);
    }
    return state;
}

INLINE __m128i encrypt_block(__m128i block, struct schedule keys) {
    return _mm_aesenclast_si128(block_middle_rounds(block ^ *keys.first, keys),
                                keys.common[COMMON_ROUNDS]);
}

/* Reads a step's vectors and takes them through all but the last round. */
INLINE void aes_start_on_input(enum direction direction, vec *state, struct step step,
                               const uint8_t *in, struct schedule keys) {
    const vec first_key = first_round_key(keys);
    UNROLLED for (int i = 0; i < step.count; i++) {
        state[i] = step_load(step, in, i) ^ first_key;
    }
    aes_middle_rounds(direction, state, step.count, keys);
}

#endif
