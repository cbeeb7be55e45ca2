/* Keccak-f[1600] (FIPS 202) on a state in each 64-bit element of a vector. The 25 lanes of a state
 * are called its words here, as "lane" means a place in a vector elsewhere. */
#ifndef AESNI_ML_KEM_KECCAK_H
#define AESNI_ML_KEM_KECCAK_H

#include "aesni/vector/vector.h"

enum { STATE_WORDS = 25, STATES = VEC_BYTES / 8 };

#if VEC_BYTES == 32
/* aesni/kernelgen/keccak.py has the permutations for AVX2, which want this many vectors. */
#define KECCAK_ROOM(slices) (60 * (slices) + 16)
#else
#define KECCAK_ROOM(slices) STATE_WORDS
#endif

union states {
    vec v[KECCAK_ROOM(1)];
    uint64_t word[STATE_WORDS][STATES];
};

/* Not memset, which becomes a string instruction that is slow to start. */
INLINE void clear_vectors(vec *v, size_t count) {
    vec zero = vec_zero();
    PIN(zero);
    for (size_t i = 0; i < count; i++) {
        v[i] = zero;
    }
}

#if VEC_BYTES == 32
void keccak_permute4(vec *states);

INLINE void permute(union states *states) {
    keccak_permute4(states->v);
}
#else
extern const __attribute__((visibility("hidden"))) long long keccak_round_constants[24];

INLINE vec rotate64(vec a, int bits) {
    typedef uint64_t doublewords __attribute__((vector_size(VEC_BYTES)));
    return bits ? (vec)((doublewords)a << bits | (doublewords)a >> (64 - bits)) : a;
}

INLINE vec chi(vec a, vec b, vec c) {
#if VEC_AVX512
    return _mm512_ternarylogic_epi64(a, b, c, 0xd2);
#else
    return a ^ (~b & c);
#endif
}

INLINE void keccak_round(vec *restrict to, const vec *restrict from, long long constant) {
    static const uint8_t rho[STATE_WORDS] = {0,  1,  62, 28, 27, 36, 44, 6,  55, 20, 3,  10, 43,
                                             25, 39, 41, 45, 15, 21, 8,  18, 2,  61, 56, 14};
    vec parity[5], mixed[STATE_WORDS];
    UNROLLED for (int x = 0; x < 5; x++) {
        parity[x] =
            vec_xor3(vec_xor3(from[x], from[x + 5], from[x + 10]), from[x + 15], from[x + 20]);
    }
    UNROLLED for (int x = 0; x < 5; x++) {
        const vec right = rotate64(parity[(x + 1) % 5], 1);
        UNROLLED for (int i = x; i < STATE_WORDS; i += 5) {
#if VEC_AVX512
            mixed[i] = vec_xor3(from[i], parity[(x + 4) % 5], right);
#else
            mixed[i] = from[i] ^ (parity[(x + 4) % 5] ^ right);
#endif
        }
    }
    UNROLLED for (int y = 0; y < 5; y++) {
        vec row[5];
        UNROLLED for (int x = 0; x < 5; x++) {
            const int source = 5 * x + (x + 3 * y) % 5;
            row[x] = rotate64(mixed[source], rho[source]);
        }
        UNROLLED for (int x = 0; x < 5; x++) {
            to[5 * y + x] = chi(row[x], row[(x + 1) % 5], row[(x + 2) % 5]);
        }
    }
    to[0] ^= constant;
}

OUT_OF_LINE void permute(union states *states) {
    vec even[STATE_WORDS], odd[STATE_WORDS];
    UNROLLED for (int i = 0; i < STATE_WORDS; i++) {
        even[i] = states->v[i];
    }
    for (int round = 0; round < 24; round += 2) {
        keccak_round(odd, even, keccak_round_constants[round]);
        keccak_round(even, odd, keccak_round_constants[round + 1]);
    }
    UNROLLED for (int i = 0; i < STATE_WORDS; i++) {
        states->v[i] = even[i];
    }
}
#endif

#endif
