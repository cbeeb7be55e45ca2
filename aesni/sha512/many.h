/* Several messages. A vector holds the same word of VEC_LIMBS messages, which make a set. With
 * enough registers two sets are interleaved, which hides the latency of a round. */
#ifndef AESNI_SHA512_MANY_H
#define AESNI_SHA512_MANY_H

#include "aesni/sha512/schedule.h"
#include "aesni/vector/words.h"

#include <stdbool.h>

enum { MAX_SETS = VEC_BYTES / 32 };

struct set {
    limb_vec words[SHA512_STATE_WORDS]; /* a, b, c and so on at round 0; each round renames them */
    limb_vec b_xor_c;                   /* the round before found it as a ^ b */
};

/* Of VEC_LIMBS vectors of words. */
INLINE void transpose(vec *rows) {
    vec pairs[2][VEC_BLOCKS];
    UNROLLED for (int i = 0; i < VEC_BLOCKS; i++) {
        pairs[0][i] = vec_low_halves(rows[2 * i], rows[2 * i + 1]);
        pairs[1][i] = vec_high_halves(rows[2 * i], rows[2 * i + 1]);
    }
    UNROLLED for (int k = 0; k < 2; k++) {
        const vec *p = pairs[k];
#if VEC_BYTES == 32
        rows[k] = _mm256_permute2x128_si256(p[0], p[1], 0x20);
        rows[2 + k] = _mm256_permute2x128_si256(p[0], p[1], 0x31);
#else
        const vec even[2] = {vec_even_blocks(p[0], p[1]), vec_even_blocks(p[2], p[3])};
        const vec odd[2] = {vec_odd_blocks(p[0], p[1]), vec_odd_blocks(p[2], p[3])};
        rows[k] = vec_even_blocks(even[0], even[1]);
        rows[2 + k] = vec_even_blocks(odd[0], odd[1]);
        rows[4 + k] = vec_odd_blocks(even[0], even[1]);
        rows[6 + k] = vec_odd_blocks(odd[0], odd[1]);
#endif
    }
}

/* Turns a block of each message into a vector for each word. */
INLINE void read_blocks(limb_vec *words, const uint8_t *const *data, size_t offset) {
    UNROLLED for (size_t first = 0; first < SHA512_BLOCK_WORDS; first += VEC_LIMBS) {
        vec rows[VEC_LIMBS];
        UNROLLED for (int i = 0; i < VEC_LIMBS; i++) {
            rows[i] = (vec)from_big_endian(vec_load(data[i] + offset + 8 * first));
        }
        transpose(rows);
        UNROLLED for (size_t i = 0; i < VEC_LIMBS; i++) {
            words[first + i] = (limb_vec)rows[i];
        }
    }
}

INLINE limb_vec big_sigma(limb_vec x, int i, int j, int k) {
    return xor3(rotate(x, i), rotate(x, j), rotate(x, k));
}

/* The terms that do not depend on the previous round are summed first. */
INLINE void vector_round(struct set *set, int t, limb_vec addend) {
#define NAMED(name) set->words[((name) + SHA512_ROUNDS - t) % SHA512_STATE_WORDS]
    const limb_vec a = NAMED(0), b = NAMED(1), e = NAMED(4);
    limb_vec sum = NAMED(7) + addend;
    PIN(sum);
    sum += (limb_vec)vec_choose((vec)e, (vec)NAMED(5), (vec)NAMED(6));
    PIN(sum);
    sum += big_sigma(e, 14, 18, 41);
    NAMED(3) += sum;
    PIN(NAMED(3));
    if (VEC_BYTES == 64) {
        sum += (limb_vec)vec_majority((vec)NAMED(2), (vec)a, (vec)b);
    } else {
        limb_vec a_xor_b = a ^ b;
        PIN(a_xor_b);
        sum += b ^ (a_xor_b & set->b_xor_c);
        set->b_xor_c = a_xor_b;
    }
    PIN(sum);
    NAMED(7) = sum + big_sigma(a, 28, 34, 39);
    PIN(NAMED(7));
#undef NAMED
}

/* Sixteen rounds. With `more`, each word then gives its place to one for the next sixteen. */
INLINE void vector_rounds(int sets, struct set *all, limb_vec latest[][SHA512_BLOCK_WORDS],
                          const uint64_t *constants, bool more) {
    UNROLLED for (int t = 0; t < SHA512_BLOCK_WORDS; t++) {
        UNROLLED for (int s = 0; s < sets; s++) {
            limb_vec *const w = latest[s];
            vector_round(&all[s], t, w[t] + constants[t]);
            if (more) {
                w[t] = next_word(w[t], w[(t + 1) % 16], w[(t + 9) % 16], w[(t + 14) % 16]);
            }
        }
        FORGET_LOADS();
    }
}

INLINE void compress_block(int sets, vec saved[][SHA512_STATE_WORDS],
                           limb_vec latest[][SHA512_BLOCK_WORDS]) {
    struct set all[MAX_SETS];
    UNROLLED for (int s = 0; s < sets; s++) {
        UNROLLED for (int i = 0; i < SHA512_STATE_WORDS; i++) {
            all[s].words[i] = (limb_vec)saved[s][i];
        }
        all[s].b_xor_c = all[s].words[1] ^ all[s].words[2];
    }
    int t = 0;
    for (; t < SHA512_ROUNDS - SHA512_BLOCK_WORDS; t += SHA512_BLOCK_WORDS) {
        vector_rounds(sets, all, latest, sha512_round_constants + t, true);
    }
    vector_rounds(sets, all, latest, sha512_round_constants + t, false);
    UNROLLED for (int s = 0; s < sets; s++) {
        UNROLLED for (int i = 0; i < SHA512_STATE_WORDS; i++) {
            saved[s][i] = (vec)((limb_vec)saved[s][i] + all[s].words[i]);
        }
    }
}

/* A spare lane repeats the first stream. */
INLINE void compress_many(int sets, struct sha512_stream *streams, size_t count, size_t blocks) {
    struct sha512_stream *lanes[MAX_SETS][VEC_LIMBS];
    const uint8_t *data[MAX_SETS][VEC_LIMBS];
    struct {
        vec saved[MAX_SETS][SHA512_STATE_WORDS];
        limb_vec latest[MAX_SETS][SHA512_BLOCK_WORDS];
    } secrets;
    __asm__("" : : "r"(&secrets)); /* they stay in memory, so the rounds have the registers */
    for (size_t i = 0; i < (size_t)sets * VEC_LIMBS; i++) {
        struct sha512_stream *const stream = streams + (i < count ? i : 0);
        lanes[i / VEC_LIMBS][i % VEC_LIMBS] = stream;
        data[i / VEC_LIMBS][i % VEC_LIMBS] = stream->data;
    }
    for (int s = 0; s < sets; s++) {
        UNROLLED for (int first = 0; first < SHA512_STATE_WORDS; first += VEC_LIMBS) {
            UNROLLED for (int i = 0; i < VEC_LIMBS; i++) {
                secrets.saved[s][first + i] = vec_load(lanes[s][i]->state.words + first);
            }
            transpose(secrets.saved[s] + first);
        }
    }
    for (size_t offset = 0; offset < blocks * SHA512_BLOCK; offset += SHA512_BLOCK) {
        const size_t next = offset + (offset < (blocks - 1) * SHA512_BLOCK ? SHA512_BLOCK : 0);
        UNROLLED for (int s = 0; s < sets; s++) {
            read_blocks(secrets.latest[s], data[s], offset);
            UNROLLED for (int i = 0; i < 2 * VEC_LIMBS; i++) {
                __builtin_prefetch(data[s][i / 2] + next + 64 * (i % 2));
            }
        }
        FORGET_LOADS();
        compress_block(sets, secrets.saved, secrets.latest);
    }
    for (int s = 0; s < sets; s++) {
        UNROLLED for (int first = 0; first < SHA512_STATE_WORDS; first += VEC_LIMBS) {
            transpose(secrets.saved[s] + first);
            UNROLLED for (int i = 0; i < VEC_LIMBS; i++) {
                vec_store(lanes[s][i]->state.words + first, secrets.saved[s][first + i]);
            }
        }
    }
    for (size_t i = 0; i < count; i++) {
        streams[i].data += blocks * SHA512_BLOCK;
    }
    explicit_bzero(&secrets, sizeof secrets);
}

#endif
