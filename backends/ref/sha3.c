/* Sections are those of FIPS 202. */
#include "sha3.h"

#include <string.h>

enum { STATE_BYTES = 200, ROUNDS = 24 };

/* 6.1 and 6.2. Bits fill a byte from its low end, so 0x06 is 01 then 1, and 0x1f is 1111 then 1. */
const sponge sha3_256 = {.rate = STATE_BYTES - 512 / 8, .suffix = 0x06};
const sponge sha3_512 = {.rate = STATE_BYTES - 1024 / 8, .suffix = 0x06};
const sponge shake128 = {.rate = STATE_BYTES - 256 / 8, .suffix = 0x1f};
const sponge shake256 = {.rate = STATE_BYTES - 512 / 8, .suffix = 0x1f};

static uint64_t rotate_left(uint64_t lane, int bits) {
    return lane << bits % 64 | lane >> (64 - bits % 64) % 64;
}

/* 3.2.1: each bit takes in the parities of two columns beside it. */
static void theta(uint64_t a[5][5]) {
    uint64_t c[5];
    for (int x = 0; x < 5; x++) {
        c[x] = a[x][0] ^ a[x][1] ^ a[x][2] ^ a[x][3] ^ a[x][4];
    }
    for (int x = 0; x < 5; x++) {
        const uint64_t d = c[(x + 4) % 5] ^ rotate_left(c[(x + 1) % 5], 1);
        for (int y = 0; y < 5; y++) {
            a[x][y] ^= d;
        }
    }
}

/* 3.2.2: each lane is rotated by an amount of its own. */
static void rho(uint64_t a[5][5]) {
    int x = 1, y = 0;
    for (int t = 0; t < 24; t++) {
        a[x][y] = rotate_left(a[x][y], (t + 1) * (t + 2) / 2);
        const int next_y = (2 * x + 3 * y) % 5;
        x = y;
        y = next_y;
    }
}

/* 3.2.3: the lanes change places. */
static void pi(uint64_t a[5][5]) {
    uint64_t before[5][5];
    memcpy(before, a, sizeof before);
    for (int x = 0; x < 5; x++) {
        for (int y = 0; y < 5; y++) {
            a[x][y] = before[(x + 3 * y) % 5][x];
        }
    }
}

/* 3.2.4: the only step that is not linear. */
static void chi(uint64_t a[5][5]) {
    uint64_t before[5][5];
    memcpy(before, a, sizeof before);
    for (int x = 0; x < 5; x++) {
        for (int y = 0; y < 5; y++) {
            a[x][y] ^= ~before[(x + 1) % 5][y] & before[(x + 2) % 5][y];
        }
    }
}

/* 3.2.5: a round's constant is the next seven bits out of the shift register `rc`, whose feedback
 * is x^8 + x^6 + x^5 + x^4 + 1. */
static void iota(uint64_t a[5][5], unsigned *rc) {
    for (int j = 0; j <= 6; j++) {
        a[0][0] ^= (uint64_t)(*rc & 1) << ((1 << j) - 1);
        *rc = *rc << 1 ^ (*rc & 0x80 ? 0x171 : 0);
    }
}

/* 3.3 and 3.4 */
static void keccak_f(uint64_t a[5][5]) {
    unsigned rc = 1;
    for (int round = 0; round < ROUNDS; round++) {
        theta(a);
        rho(a);
        pi(a);
        chi(a);
        iota(a, &rc);
    }
}

/* 3.1.2: as a string, the state is its little-endian lanes, with x changing faster than y. */
static uint64_t *lane_of_byte(sponge *state, size_t i) {
    return &state->a[i / 8 % 5][i / 8 / 5];
}

static void xor_byte(sponge *state, size_t i, uint64_t byte) {
    *lane_of_byte(state, i) ^= byte << 8 * (i % 8);
}

static void next_block(sponge *state) {
    keccak_f(state->a);
    state->position = 0;
}

void sponge_absorb(sponge *state, const uint8_t *data, size_t len) {
    for (size_t i = 0; i < len; i++) {
        xor_byte(state, state->position++, data[i]);
        if (state->position == state->rate) {
            next_block(state);
        }
    }
}

void sponge_squeeze(sponge *state, uint8_t *out, size_t len) {
    if (!state->is_squeezing) { /* 5.1: the padding is 1, zeros, and 1 */
        xor_byte(state, state->position, state->suffix);
        xor_byte(state, state->rate - 1, 0x80);
        next_block(state);
        state->is_squeezing = true;
    }
    for (size_t i = 0; i < len; i++) {
        if (state->position == state->rate) {
            next_block(state);
        }
        const size_t at = state->position++;
        out[i] = (uint8_t)(*lane_of_byte(state, at) >> 8 * (at % 8));
    }
}
