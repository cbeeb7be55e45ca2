/* Section numbers are those of FIPS 180-4. */
#include "sha.h"

#include <string.h>

#include "bytes.h"

void sha_begin(sha_state *state, const sha_algorithm *algorithm) {
    state->algorithm = algorithm;
    memcpy(state->hash, algorithm->initial_hash, sizeof state->hash);
    state->length = 0;
}

/* 5.2.1 */
void sha_update(sha_state *state, const uint8_t *data, size_t len) {
    while (len > 0) {
        const size_t held = (size_t)(state->length % SHA_BLOCK);
        const size_t taken = smaller(SHA_BLOCK - held, len);
        memcpy(state->block + held, data, taken);
        if (held + taken == SHA_BLOCK) {
            state->algorithm->compress(state->hash, state->block);
        }
        state->length += taken;
        data += taken;
        len -= taken;
    }
}

/* 5.1.1: a one bit, zeros up to the last 8 bytes of a block, and there the length in bits. */
void sha_finish(sha_state *state, uint8_t *digest) {
    static const uint8_t one_bit = 0x80;
    static const uint8_t zero = 0;
    uint8_t bit_length[8];
    store_big_endian(bit_length, sizeof bit_length, state->length * 8);

    sha_update(state, &one_bit, 1);
    while (state->length % SHA_BLOCK != SHA_BLOCK - sizeof bit_length) {
        sha_update(state, &zero, 1);
    }
    sha_update(state, bit_length, sizeof bit_length);

    for (size_t i = 0; i < state->algorithm->digest_len / 4; i++) {
        store_big_endian(digest + 4 * i, 4, state->hash[i]);
    }
}

void sha_digest(const sha_algorithm *algorithm, const uint8_t *data, size_t len, uint8_t *digest) {
    sha_state state;
    sha_begin(&state, algorithm);
    sha_update(&state, data, len);
    sha_finish(&state, digest);
}
