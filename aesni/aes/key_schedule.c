/* FIPS 197, sections 5.2 and 5.3.5. Words are little-endian, as they lie in memory. */
#include "aesni/aes/aes.h"

#include <immintrin.h>
#include <string.h>

static uint32_t sub_word(uint32_t word) {
    return (uint32_t)_mm_cvtsi128_si32(_mm_aeskeygenassist_si128(_mm_set1_epi32((int)word), 0));
}

static uint32_t word_at(const struct aes_key *key, size_t index) {
    uint32_t word = 0;
    memcpy(&word, (const uint8_t *)key->round_keys + 4 * index, 4);
    return word;
}

void aes_expand_key(struct aes_key *key, const uint8_t *secret, size_t len) {
    const size_t key_words = len / 4;
    *key = (struct aes_key){.rounds = key_words + 6};
    memcpy(key->round_keys, secret, len);

    uint32_t round_constant = 1;
    uint32_t word = word_at(key, key_words - 1);
    for (size_t i = key_words; i < 4 * (key->rounds + 1); i++) {
        if (i % key_words == 0) {
            word = sub_word(word >> 8 | word << 24) ^ round_constant;
            round_constant = (round_constant << 1) ^ (round_constant >> 7) * 0x11b;
        } else if (key_words == 8 && i % key_words == 4) {
            word = sub_word(word);
        }
        word ^= word_at(key, i - key_words);
        memcpy((uint8_t *)key->round_keys + 4 * i, &word, 4);
    }
}

void aes_invert_key(struct aes_key *key) {
    __m128i *keys = key->round_keys;
    for (size_t low = 0, high = key->rounds; low < high; low++, high--) {
        const __m128i swapped = keys[low];
        keys[low] = keys[high];
        keys[high] = swapped;
    }
    for (size_t round = 1; round < key->rounds; round++) {
        keys[round] = _mm_aesimc_si128(keys[round]);
    }
}
