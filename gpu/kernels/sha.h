/* The compression functions of FIPS 180-4. The schedule is a ring of 16 words that every round
 * indexes by a constant, so it stays in registers. Both overwrite the block. */
#ifndef GPU_KERNELS_SHA_H
#define GPU_KERNELS_SHA_H

#ifndef __OPENCL_VERSION__
#include "portable.h"
#endif

enum { SHA1_WORDS = 5, SHA256_WORDS = 8 };

FUNCTION u32 sha_choose(u32 x, u32 y, u32 z) {
    return z ^ (x & (y ^ z));
}

FUNCTION u32 sha_majority(u32 x, u32 y, u32 z) {
    return (x & y) | (z & (x | y));
}

FUNCTION u32 sha1_mix(u32 step, u32 b, u32 c, u32 d) {
    if (step < 20) {
        return sha_choose(b, c, d) + 0x5a827999;
    }
    if (step >= 40 && step < 60) {
        return sha_majority(b, c, d) + 0x8f1bbcdc;
    }
    return (b ^ c ^ d) + (step < 40 ? 0x6ed9eba1U : 0xca62c1d6U);
}

FUNCTION void sha1_compress(u32 *state, u32 *w) {
    u32 a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
    UNROLL
    for (u32 t = 0; t < 80; t++) {
        if (t >= 16) {
            const u32 earlier = w[(t - 3) % 16] ^ w[(t - 8) % 16] ^ w[(t - 14) % 16];
            w[t % 16] = rotate_left(w[t % 16] ^ earlier, 1);
        }
        const u32 next = e + w[t % 16] + sha1_mix(t, b, c, d) + rotate_left(a, 5);
        e = d, d = c, c = rotate_left(b, 30), b = a, a = next;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d, state[4] += e;
}

FUNCTION u32 rotate_right(u32 word, u32 bits) {
    return rotate_left(word, 32 - bits);
}

FUNCTION void sha256_compress(u32 *state, u32 *w) {
    const u32 k[64] = {0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1,
                       0x923f82a4, 0xab1c5ed5, 0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3,
                       0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174, 0xe49b69c1, 0xefbe4786,
                       0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
                       0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147,
                       0x06ca6351, 0x14292967, 0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13,
                       0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85, 0xa2bfe8a1, 0xa81a664b,
                       0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
                       0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a,
                       0x5b9cca4f, 0x682e6ff3, 0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208,
                       0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};
    u32 a = state[0], b = state[1], c = state[2], d = state[3];
    u32 e = state[4], f = state[5], g = state[6], h = state[7];
    UNROLL
    for (u32 t = 0; t < 64; t++) {
        if (t >= 16) {
            const u32 x = w[(t - 15) % 16], y = w[(t - 2) % 16];
            w[t % 16] += (rotate_right(x, 7) ^ rotate_right(x, 18) ^ x >> 3) + w[(t - 7) % 16] +
                         (rotate_right(y, 17) ^ rotate_right(y, 19) ^ y >> 10);
        }
        const u32 t1 = h + k[t] + w[t % 16] + sha_choose(e, f, g) +
                       (rotate_right(e, 6) ^ rotate_right(e, 11) ^ rotate_right(e, 25));
        const u32 t2 = (rotate_right(a, 2) ^ rotate_right(a, 13) ^ rotate_right(a, 22)) +
                       sha_majority(a, b, c);
        h = g, g = f, f = e, e = d + t1, d = c, c = b, b = a, a = t1 + t2;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
    state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

FUNCTION void sha_compress(u32 digest_words, u32 *state, u32 *w) {
    if (digest_words == SHA1_WORDS) {
        sha1_compress(state, w);
    } else {
        sha256_compress(state, w);
    }
}

#endif
