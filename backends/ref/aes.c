/* Section numbers are those of FIPS 197. The state's row r, column c is state[r + 4 * c]. */
#include "aes.h"

#include <string.h>

#include "bytes.h"

/* 4.2: a byte is a polynomial over GF(2). This multiplies it by x, mod x^8 + x^4 + x^3 + x + 1. */
static uint8_t xtimes(uint8_t b) {
    return (uint8_t)((b << 1) ^ (b >> 7) * 0x1b);
}

static uint8_t multiply(uint8_t a, uint8_t b) {
    uint8_t product = 0;
    for (; a != 0; a >>= 1, b = xtimes(b)) {
        if (a & 1) {
            product ^= b;
        }
    }
    return product;
}

/* 4.4: b^254 is the inverse of b, and leaves 0 as 0. 254 = 2 + 4 + ... + 128. */
static uint8_t invert(uint8_t b) {
    uint8_t inverse = 1;
    for (int i = 1; i < 8; i++) {
        b = multiply(b, b);
        inverse = multiply(inverse, b);
    }
    return inverse;
}

static uint8_t rotate_left(uint8_t b, int count) {
    return (uint8_t)(b << count | b >> (8 - count));
}

/* 5.1.1: the inverse in the field, then an affine map. */
void aes_compute_sboxes(aes_sboxes *sboxes) {
    for (int x = 0; x < 256; x++) {
        const uint8_t b = invert((uint8_t)x);
        const uint8_t y = b ^ rotate_left(b, 1) ^ rotate_left(b, 2) ^ rotate_left(b, 3) ^
                          rotate_left(b, 4) ^ 0x63;
        sboxes->forward[x] = y;
        sboxes->inverse[y] = (uint8_t)x;
    }
}

/* 5.1.1 and 5.3.2 */
static void sub_bytes(uint8_t *bytes, size_t len, const uint8_t sbox[256]) {
    for (size_t i = 0; i < len; i++) {
        bytes[i] = sbox[bytes[i]];
    }
}

/* 5.1.2 and 5.3.1: row r turns left by r * step columns. Three steps left undo one. */
enum { SHIFT_FORWARD = 1, SHIFT_INVERSE = 3 };
static void shift_rows(uint8_t state[AES_BLOCK], size_t step) {
    uint8_t old[AES_BLOCK];
    memcpy(old, state, AES_BLOCK);
    for (size_t r = 1; r < 4; r++) {
        for (size_t c = 0; c < 4; c++) {
            state[r + 4 * c] = old[r + 4 * ((c + r * step) % 4)];
        }
    }
}

static uint8_t times_3(uint8_t b) {
    return xtimes(b) ^ b;
}

/* 5.1.3 */
static void mix_columns(uint8_t state[AES_BLOCK]) {
    for (uint8_t *column = state; column < state + AES_BLOCK; column += 4) {
        const uint8_t s[4] = {column[0], column[1], column[2], column[3]};
        column[0] = xtimes(s[0]) ^ times_3(s[1]) ^ s[2] ^ s[3];
        column[1] = s[0] ^ xtimes(s[1]) ^ times_3(s[2]) ^ s[3];
        column[2] = s[0] ^ s[1] ^ xtimes(s[2]) ^ times_3(s[3]);
        column[3] = times_3(s[0]) ^ s[1] ^ s[2] ^ xtimes(s[3]);
    }
}

/* 5.3.3 */
static void inverse_mix_columns(uint8_t state[AES_BLOCK]) {
    for (uint8_t *column = state; column < state + AES_BLOCK; column += 4) {
        const uint8_t s[4] = {column[0], column[1], column[2], column[3]};
        for (size_t r = 0; r < 4; r++) {
            column[r] = multiply(0x0e, s[r]) ^ multiply(0x0b, s[(r + 1) % 4]) ^
                        multiply(0x0d, s[(r + 2) % 4]) ^ multiply(0x09, s[(r + 3) % 4]);
        }
    }
}

/* 5.1.4 */
static void add_round_key(uint8_t state[AES_BLOCK], const aes_key *key, size_t round) {
    xor_bytes(state, state, key->schedule + round * AES_BLOCK, AES_BLOCK);
}

/* 5.2: the word w[i] is the four bytes at schedule + 4 * i. */
void aes_expand_key(aes_key *key, const aes_sboxes *sboxes, const uint8_t *secret,
                    size_t secret_len) {
    const size_t nk = secret_len / 4;
    key->sboxes = sboxes;
    key->rounds = nk + 6;
    memcpy(key->schedule, secret, secret_len);

    uint8_t round_constant = 1;
    for (size_t i = nk; i < 4 * (key->rounds + 1); i++) {
        uint8_t temp[4];
        memcpy(temp, key->schedule + 4 * (i - 1), 4);
        if (i % nk == 0) {
            const uint8_t rotated[4] = {temp[1], temp[2], temp[3], temp[0]};
            memcpy(temp, rotated, 4);
            sub_bytes(temp, 4, sboxes->forward);
            temp[0] ^= round_constant;
            round_constant = xtimes(round_constant);
        } else if (nk > 6 && i % nk == 4) {
            sub_bytes(temp, 4, sboxes->forward);
        }
        xor_bytes(key->schedule + 4 * i, key->schedule + 4 * (i - nk), temp, 4);
    }
}

/* 5.1 */
void aes_encrypt(const aes_key *key, const uint8_t in[AES_BLOCK], uint8_t out[AES_BLOCK]) {
    uint8_t state[AES_BLOCK];
    memcpy(state, in, AES_BLOCK);
    add_round_key(state, key, 0);
    for (size_t round = 1; round <= key->rounds; round++) {
        sub_bytes(state, AES_BLOCK, key->sboxes->forward);
        shift_rows(state, SHIFT_FORWARD);
        if (round != key->rounds) {
            mix_columns(state);
        }
        add_round_key(state, key, round);
    }
    memcpy(out, state, AES_BLOCK);
}

/* 5.3 */
void aes_decrypt(const aes_key *key, const uint8_t in[AES_BLOCK], uint8_t out[AES_BLOCK]) {
    uint8_t state[AES_BLOCK];
    memcpy(state, in, AES_BLOCK);
    add_round_key(state, key, key->rounds);
    for (size_t round = key->rounds; round-- > 0;) {
        shift_rows(state, SHIFT_INVERSE);
        sub_bytes(state, AES_BLOCK, key->sboxes->inverse);
        add_round_key(state, key, round);
        if (round != 0) {
            inverse_mix_columns(state);
        }
    }
    memcpy(out, state, AES_BLOCK);
}
