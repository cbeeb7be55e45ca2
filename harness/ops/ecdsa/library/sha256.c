/* SHA-256 (FIPS 180-4) for the nonces, since the library depends on nothing but libc. */
#include <endian.h>

#include "harness/ops/ecdsa/library/nonce.h"

static const uint32_t round_constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

static uint32_t rotate(uint32_t word, int bits) {
    return word >> bits | word << (32 - bits);
}

/* The block is in the first 16 words of `w`. */
static void compress(uint32_t state[8], uint32_t w[64]) {
    for (int t = 16; t < 64; t++) {
        const uint32_t x = w[t - 15], y = w[t - 2];
        w[t] = w[t - 16] + (rotate(x, 7) ^ rotate(x, 18) ^ x >> 3) + w[t - 7] +
               (rotate(y, 17) ^ rotate(y, 19) ^ y >> 10);
    }
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3], e = state[4], f = state[5],
             g = state[6], h = state[7];
    for (int t = 0; t < 64; t++) {
        const uint32_t t1 = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) +
                            (g ^ (e & (f ^ g))) + round_constants[t] + w[t];
        const uint32_t t2 =
            (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) | (c & (a | b)));
        h = g, g = f, f = e, e = d + t1, d = c, c = b, b = a, a = t1 + t2;
    }
    const uint32_t added[8] = {a, b, c, d, e, f, g, h};
    for (int i = 0; i < 8; i++) {
        state[i] += added[i];
    }
}

void portable_sha256(uint8_t *const *messages, size_t len, uint8_t *const *digests, size_t count) {
    const size_t padded = (len + 8) / HASH_BLOCK * HASH_BLOCK + HASH_BLOCK;
    uint32_t w[64];
    for (size_t job = 0; job < count; job++) {
        uint32_t state[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                             0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
        for (size_t start = 0; start < padded; start += HASH_BLOCK) {
            for (size_t at = start; at < start + HASH_BLOCK; at++) {
                uint32_t *word = &w[(at - start) / 4];
                *word = (at % 4 ? *word << 8 : 0) | (at < len    ? messages[job][at]
                                                     : at == len ? 0x80
                                                                 : 0);
            }
            w[15] |= start + HASH_BLOCK == padded ? 8 * len : 0;
            compress(state, w);
        }
        for (size_t i = 0; i < 8; i++) {
            memcpy(digests[job] + 4 * i, &(uint32_t){htobe32(state[i])}, 4);
        }
        cb_wipe(state, sizeof state);
    }
    cb_wipe(w, sizeof w);
}
