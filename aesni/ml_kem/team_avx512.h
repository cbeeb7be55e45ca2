/* A team for AVX-512: eight Keccak states, whose words come and go by transposition. */
#ifndef AESNI_ML_KEM_TEAM_AVX512_H
#define AESNI_ML_KEM_TEAM_AVX512_H

#include "aesni/ml_kem/keccak.h"
#include "aesni/vector/words.h"

enum { TEAM = STATES, SMALLEST_TEAM = TEAM };

struct team {
    union states states;
};

INLINE void team_clear(struct team *team) {
    clear_vectors(team->states.v, STATE_WORDS);
}

INLINE void team_permute(struct team *team) {
    permute(&team->states);
}

/* Three perfect shuffles transpose eight vectors of eight elements. */
INLINE void transpose(vec v[8]) {
    const vec_words order = {0, 1, 16, 17, 2, 3, 18, 19, 4, 5, 20, 21, 6, 7, 22, 23};
    UNROLLED for (int step = 0; step < 3; step++) {
        vec mixed[8];
        UNROLLED for (int i = 0; i < 8; i++) {
            mixed[i] = vec_permute32(v[i / 2], v[i / 2 + 4], i % 2 ? order + 8 : order);
        }
        UNROLLED for (int i = 0; i < 8; i++) {
            v[i] = mixed[i];
        }
    }
}

INLINE vec load_words(const uint8_t *from, size_t words) {
#if VEC_AVX512
    return _mm512_maskz_loadu_epi64((__mmask8)((1U << words) - 1), from);
#else
    vec loaded = vec_zero();
    memcpy(&loaded, from, 8 * words);
    return loaded;
#endif
}

OUT_OF_LINE void team_absorb(struct team *team, size_t first_word, const uint8_t *const from[TEAM],
                             size_t offset, size_t words) {
    for (size_t done = 0; done < words; done += 8) {
        vec v[8];
        UNROLLED for (int i = 0; i < 8; i++) {
            v[i] = load_words(from[i] + offset + 8 * done, words - done < 8 ? words - done : 8);
        }
        transpose(v);
        UNROLLED for (size_t i = 0; i < 8; i++) {
            if (done + i < words) {
                team->states.v[first_word + done + i] ^= v[i];
            }
        }
    }
}

INLINE void team_flip_top_bit(struct team *team, size_t word) {
    team->states.v[word] ^= INT64_MIN;
}

OUT_OF_LINE void team_squeeze(const struct team *team, uint8_t *const to[TEAM], size_t words) {
    for (size_t word = 0; word < words; word += 8) {
        vec v[8];
        UNROLLED for (int i = 0; i < 8; i++) {
            v[i] = team->states.v[word + i];
        }
        transpose(v);
        UNROLLED for (int i = 0; i < 8; i++) {
            vec_store(to[i] + 8 * word, v[i]);
        }
    }
}

#endif
