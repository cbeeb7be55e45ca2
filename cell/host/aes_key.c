/* Key set-up on the PPU. It runs once for each key, so it can afford plain arithmetic, in which no
 * table is indexed by a secret. */
#include "cell/host/aes_key.h"

#include "cell/host/command.h"

#include <string.h>

static uint8_t mask_of(unsigned bit) {
    return (uint8_t)(0 - (bit & 1));
}

static uint8_t multiply(uint8_t x, uint8_t y) {
    uint8_t product = 0;
    for (int bit = 7; bit >= 0; bit--) {
        product =
            (uint8_t)(product << 1 ^ (0x1b & mask_of(product >> 7)) ^ (x & mask_of(y >> bit)));
    }
    return product;
}

static uint8_t substitute(uint8_t x) {
    uint8_t inverse = 1;
    for (int i = 0; i < 7; i++) { /* x^254 */
        x = multiply(x, x);
        inverse = multiply(inverse, x);
    }
    const unsigned spread = inverse ^ inverse << 1 ^ inverse << 2 ^ inverse << 3 ^ inverse << 4;
    return (uint8_t)(spread ^ spread >> 8 ^ 0x63);
}

static void expand(uint8_t *bytes, const uint8_t *secret, size_t len) {
    memcpy(bytes, secret, len);
    uint8_t round_constant = 1;
    for (size_t at = len; at < 16 * (cell_aes_rounds(len) + (size_t)1); at += 4) {
        const bool rotating = at % len == 0;
        const bool substituting = rotating || (len == 32 && at % len == 16);
        for (size_t i = 0; i < 4; i++) {
            const uint8_t previous = bytes[at - 4 + (i + rotating) % 4];
            bytes[at + i] = bytes[at + i - len] ^ (substituting ? substitute(previous) : previous);
        }
        if (rotating) {
            bytes[at] ^= round_constant;
            round_constant = multiply(round_constant, 2);
        }
    }
}

static uint8_t inverse_mix(const uint8_t round_key[16], unsigned at) {
    static const uint8_t factors[4] = {14, 11, 13, 9};
    uint8_t sum = 0;
    for (unsigned i = 0; i < 4; i++) {
        sum ^= multiply(round_key[(at & ~3U) + (at + i) % 4], factors[i]);
    }
    return sum;
}

void cell_expand_aes_key(struct cell_aes_key *key, const uint8_t *secret, size_t len,
                         bool decrypting) {
    const size_t rounds = cell_aes_rounds(len);
    uint8_t forward[sizeof key->round_keys];
    expand(forward, secret, len);
    for (size_t round = 0; round <= rounds; round++) {
        const uint8_t *source = forward + 16 * (decrypting ? rounds - round : round);
        const bool mixing = decrypting && round > 0 && round < rounds;
        for (unsigned i = 0; i < 16; i++) {
            key->round_keys[round][i] = mixing ? inverse_mix(source, i) : source[i];
        }
    }
    cell_wipe(forward, sizeof forward);
}

/* In GCM's order of bits, this is a shift to the right. */
static void times_x(uint8_t element[16]) {
    const uint8_t overflow = mask_of(element[15]);
    for (int i = 15; i > 0; i--) {
        element[i] = (uint8_t)(element[i] >> 1 | element[i - 1] << 7);
    }
    element[0] = (uint8_t)(element[0] >> 1 ^ (0xe1 & overflow));
}

/* The 32 tables of one power of H, which is overwritten. */
static void fill_tables(uint8_t tables[32][16], uint8_t power[16]) {
    memset(tables, 0, 32 * sizeof tables[0]);
    for (unsigned degree = 0; degree < 8; degree++, times_x(power)) {
        for (unsigned j = 0; j < 16; j++) {
            for (unsigned nibble = 0; nibble < 16; nibble++) {
                tables[degree / 4 * 16 + j][nibble] ^=
                    power[j] & mask_of(nibble >> (3 - degree % 4));
            }
        }
    }
}

void cell_make_ghash_tables(struct cell_aes_key *key, const uint8_t h[16]) {
    uint8_t square[16] = {0}, shifted[16];
    memcpy(shifted, h, 16);
    for (unsigned degree = 0; degree < 128; degree++, times_x(shifted)) {
        for (unsigned j = 0; j < 16; j++) {
            square[j] ^= shifted[j] & mask_of(h[degree / 8] >> (7 - degree % 8));
        }
    }
    fill_tables(key->ghash_tables, square);
    memcpy(shifted, h, 16);
    fill_tables(key->ghash_tables + 32, shifted);
    cell_wipe(square, sizeof square);
    cell_wipe(shifted, sizeof shifted);
}
