/* Section numbers are those of FIPS 180-4. */
#include "sha.h"

#include <string.h>

#include "bytes.h"

void sha_begin(sha_state *state, const sha_algorithm *algorithm) {
    state->algorithm = algorithm;
    state->hash = algorithm->initial_hash;
    state->length = 0;
}

/* 5.2 */
void sha_update(sha_state *state, const uint8_t *data, size_t len) {
    const size_t block_len = state->algorithm->block_len;
    while (len > 0) {
        const size_t held = (size_t)(state->length % block_len);
        const size_t taken = smaller(block_len - held, len);
        memcpy(state->block + held, data, taken);
        if (held + taken == block_len) {
            state->algorithm->compress(&state->hash, state->block);
        }
        state->length += taken;
        data += taken;
        len -= taken;
    }
}

/* 5.1: a one bit, zeros up to the last two words of a block, and there the length in bits. */
void sha_finish(sha_state *state, uint8_t *digest) {
    static const uint8_t one_bit = 0x80;
    static const uint8_t zero = 0;
    const sha_algorithm *algorithm = state->algorithm;
    const size_t word_len = algorithm->word_len;
    uint8_t bit_length[16] = {0};
    store_big_endian(bit_length, 2 * word_len, state->length * 8);

    sha_update(state, &one_bit, 1);
    while (state->length % algorithm->block_len != algorithm->block_len - 2 * word_len) {
        sha_update(state, &zero, 1);
    }
    sha_update(state, bit_length, 2 * word_len);

    for (size_t i = 0; i < algorithm->digest_len / word_len; i++) {
        const uint64_t word = word_len == 4 ? state->hash.of32[i] : state->hash.of64[i];
        store_big_endian(digest + word_len * i, word_len, word);
    }
}

void sha_digest(const sha_algorithm *algorithm, const uint8_t *data, size_t len, uint8_t *digest) {
    sha_state state;
    sha_begin(&state, algorithm);
    sha_update(&state, data, len);
    sha_finish(&state, digest);
}
