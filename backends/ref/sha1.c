/* Section numbers are those of FIPS 180-4. */
#include "bytes.h"
#include "sha.h"

enum { ROUNDS = 80 };

/* 4.2.1: one for each 20 rounds. */
static const uint32_t K[4] = {0x5a827999, 0x6ed9eba1, 0x8f1bbcdc, 0xca62c1d6};

static uint32_t rotate_left(uint32_t x, int count) {
    return x << count | x >> (32 - count);
}

/* 4.1.1 */
static uint32_t f(size_t t, uint32_t x, uint32_t y, uint32_t z) {
    switch (t / 20) {
    case 0:
        return sha_choose(x, y, z);
    case 2:
        return sha_majority(x, y, z);
    default:
        return x ^ y ^ z;
    }
}

/* 6.1.2 */
static void compress(sha_words *words, const uint8_t *block) {
    uint32_t w[ROUNDS];
    for (size_t t = 0; t < 16; t++) {
        w[t] = (uint32_t)load_big_endian(block + 4 * t, 4);
    }
    for (size_t t = 16; t < ROUNDS; t++) {
        w[t] = rotate_left(w[t - 3] ^ w[t - 8] ^ w[t - 14] ^ w[t - 16], 1);
    }

    uint32_t *hash = words->of32;
    uint32_t a = hash[0], b = hash[1], c = hash[2], d = hash[3], e = hash[4];
    for (size_t t = 0; t < ROUNDS; t++) {
        const uint32_t sum = rotate_left(a, 5) + f(t, b, c, d) + e + K[t / 20] + w[t];
        e = d;
        d = c;
        c = rotate_left(b, 30);
        b = a;
        a = sum;
    }

    hash[0] += a;
    hash[1] += b;
    hash[2] += c;
    hash[3] += d;
    hash[4] += e;
}

/* 5.3.1 */
const sha_algorithm sha1 = {
    .word_len = 4,
    .block_len = 64,
    .digest_len = 20,
    .initial_hash.of32 = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0},
    .compress = compress,
};
