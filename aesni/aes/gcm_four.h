/* GCM on four short messages of one 512-bit vector each. They run side by side and in one pass,
 * since all of them fit in registers. What needs only a block for each message (the AAD, the
 * lengths and the reduction) is done for all four in one vector. */
#ifndef AESNI_AES_GCM_FOUR_H
#define AESNI_AES_GCM_FOUR_H

#include "aesni/aes/gcm_short.h"

enum { FOUR = VEC_BLOCKS };

INLINE bool starts_with_four(const struct aesni_job *jobs, const struct aesni_job *end) {
    if (jobs->len > VEC_BYTES || end - jobs < FOUR) {
        return false;
    }
    size_t unfit = 0;
    UNROLLED for (int i = 0; i < FOUR; i++) {
        unfit |= (jobs[i].len - 1) / VEC_BYTES | (jobs[i].iv_len ^ GCM_USUAL_IV) |
                 (jobs[i].aad_len + AES_BLOCK - 1) / (2 * AES_BLOCK);
    }
    return !unfit;
}

/* Each job's counter blocks, and its first counter, whose encryption masks the tag. */
struct four_counters {
    const __m128i *keys[FOUR];
    vec state[FOUR];
    __m128i masks[FOUR];
};

INLINE void four_rounds(struct four_counters *c, size_t first, size_t last) {
    UNROLLED for (size_t round = first; round <= last; round++) {
        UNROLLED for (int i = 0; i < FOUR; i++) {
            const vec key = load_round_key(c->keys[i], round);
            aes_round_with(ENCRYPT, c->state + i, 1, key);
            c->masks[i] = _mm_aesenc_si128(c->masks[i], vec_first(key));
            PIN(c->masks[i]);
        }
    }
}

INLINE size_t first_power(const struct aesni_job *job) {
    return power_index(blocks_in(job->len) + 1);
}

/* Each job's AAD and lengths, times powers from its own key. */
INLINE struct product aad_and_lengths(const struct aesni_job *jobs) {
    __m128i aad[FOUR], lengths[FOUR], aad_powers[FOUR], h[FOUR];
    UNROLLED for (int i = 0; i < FOUR; i++) {
        const struct aesni_job *job = jobs + i;
        aad[i] = load_short_aad(job);
        lengths[i] = (__m128i){(long long)job->len, (long long)job->aad_len};
        aad_powers[i] = hash_key_of(job)->powers[first_power(job) - 1];
        h[i] = hash_key_of(job)->powers[power_index(1)];
    }
    const vec blocks[2] = {vec_reverse(vec_gather(aad)), vec_gather(lengths) << 3};
    const vec powers[2] = {vec_gather(aad_powers), vec_gather(h)};
    const vec folded = fold_pair(powers[0], powers[1]);
    struct product sum = product_zero();
    multiply_add_pair(&sum, blocks, fold_pair(blocks[0], blocks[1]), powers,
                      (const vec[]){folded, folded});
    return sum;
}

INLINE struct product text_product(const struct aesni_job *job, vec ciphertext) {
    const struct ghash_key *key = hash_key_of(job);
    const vec blocks = vec_reverse(ciphertext);
    vec powers = vec_load(key->powers + first_power(job)),
        folded = blocks ^ vec_swap_halves(blocks);
    PIN(powers);
    PIN(folded);
    struct product text = {.low = vec_clmul_low(blocks, powers),
                           .middle =
                               vec_clmul_low(folded, vec_load(key->folded + first_power(job))),
                           .high = vec_clmul_high(blocks, powers)};
    PIN(text.low);
    PIN(text.middle);
    PIN(text.high);
    return text;
}

INLINE vec xor_neighbours(vec a, vec b) {
    return vec_even_blocks(a, b) ^ vec_odd_blocks(a, b);
}

/* Block i is the XOR of all the blocks of argument i. */
INLINE vec xor_each(vec a, vec b, vec c, vec d) {
    return xor_neighbours(xor_neighbours(a, b), xor_neighbours(c, d));
}

/* The hashing that does not depend on AES's results is placed between the AES rounds. */
INLINE void gcm_four(enum direction direction, struct aesni_job *jobs) {
    struct four_counters c;
    struct product t[FOUR];
    UNROLLED for (int i = 0; i < FOUR; i++) {
        c.keys[i] = ((const struct aes_key *)jobs[i].key)->round_keys;
        const __m128i start = load_usual_iv(jobs[i].iv) ^ c.keys[i][0];
        c.state[i] = vec_broadcast(start) ^ small_counters(2);
        c.masks[i] = start ^ vec_first(small_counters(1));
    }
    four_rounds(&c, 1, 3);
    struct product sum = aad_and_lengths(jobs);
    four_rounds(&c, 4, 5);
    UNROLLED for (int i = 0; i < FOUR; i++) {
        four_rounds(&c, 6 + i, 6 + i);
        if (direction == DECRYPT) {
            t[i] = text_product(jobs + i, vec_load_start(jobs[i].in, jobs[i].len));
        }
    }
    const size_t rounds = ((const struct aes_key *)jobs->key)->rounds;
    if (rounds > 10) {
        four_rounds(&c, 10, 11);
        if (rounds > 12) {
            four_rounds(&c, 12, 13);
        }
    }
    UNROLLED for (int i = 0; i < FOUR; i++) {
        const struct cursor at = cursor_of(jobs + i);
        const vec key = load_round_key(c.keys[i], rounds);
        const vec out = vec_aesenclast(c.state[i], key ^ vec_load_start(at.in, at.left));
        vec_store_start(at.out, out, at.left);
        c.masks[i] = _mm_aesenclast_si128(c.masks[i], vec_first(key));
        if (direction == ENCRYPT) {
            t[i] = text_product(jobs + i, vec_keep_start(out, at.left));
        }
    }
    sum.low ^= xor_each(t[0].low, t[1].low, t[2].low, t[3].low);
    sum.middle ^= xor_each(t[0].middle, t[1].middle, t[2].middle, t[3].middle);
    sum.high ^= xor_each(t[0].high, t[1].high, t[2].high, t[3].high);
    const vec hashes = vec_reverse(reduce_each(sum, hash_key_of(jobs)->reduction));
    UNROLLED for (int i = 0; i < FOUR; i++) {
        block_store(jobs[i].tag, vec_block(hashes, i) ^ c.masks[i]);
    }
}

#endif
