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

/* Counter mode. Leaves the ciphertexts, padded with zeros, and the blocks that mask the tags. */
INLINE void four_ctr(enum direction direction, const struct aesni_job *jobs, vec *ciphertexts,
                     __m128i *masks) {
    const __m128i *keys[FOUR];
    vec state[FOUR];
    UNROLLED for (int i = 0; i < FOUR; i++) {
        keys[i] = ((const struct aes_key *)jobs[i].key)->round_keys;
        const __m128i start = load_usual_iv(jobs[i].iv) ^ keys[i][0];
        state[i] = vec_broadcast(start) ^ small_counters(2);
        masks[i] = start ^ vec_first(small_counters(1));
    }
    const size_t rounds = ((const struct aes_key *)jobs->key)->rounds;
    UNROLLED for (size_t round = 1; round < AES_MAX_ROUNDS; round++) {
        if (round >= AES_MIN_ROUNDS && round % 2 == 0 && round == rounds) {
            break;
        }
        UNROLLED for (int i = 0; i < FOUR; i++) {
            const vec key = load_round_key(keys[i], round);
            aes_round_with(ENCRYPT, state + i, 1, key);
            masks[i] = _mm_aesenc_si128(masks[i], vec_first(key));
            PIN(masks[i]);
        }
    }
    UNROLLED for (int i = 0; i < FOUR; i++) {
        const struct cursor at = cursor_of(jobs + i);
        const vec key = load_round_key(keys[i], rounds);
        const vec in = vec_load_start(at.in, at.left);
        const vec out = vec_aesenclast(state[i], key ^ in);
        vec_store_start(at.out, out, at.left);
        ciphertexts[i] = direction == ENCRYPT ? vec_keep_start(out, at.left) : in;
        masks[i] = _mm_aesenclast_si128(masks[i], vec_first(key));
    }
}

INLINE vec xor_neighbours(vec a, vec b) {
    return vec_even_blocks(a, b) ^ vec_odd_blocks(a, b);
}

/* Block i is the XOR of all the blocks of vectors[i]. */
INLINE vec xor_each(const vec *vectors) {
    return xor_neighbours(xor_neighbours(vectors[0], vectors[1]),
                          xor_neighbours(vectors[2], vectors[3]));
}

INLINE void add_own_products(struct product *sum, vec blocks, const __m128i *own_powers) {
    const vec powers = vec_gather(own_powers);
    multiply_add(sum, blocks, powers, powers ^ vec_swap_halves(powers));
}

INLINE void gcm_four(enum direction direction, struct aesni_job *jobs) {
    vec ciphertexts[FOUR], low[FOUR], middle[FOUR], high[FOUR];
    __m128i masks[FOUR], aad[FOUR], aad_powers[FOUR], lengths[FOUR], h[FOUR];
    four_ctr(direction, jobs, ciphertexts, masks);
    UNROLLED for (int i = 0; i < FOUR; i++) {
        const struct ghash_key *key = hash_key_of(jobs + i);
        const size_t first = power_index(blocks_in(jobs[i].len) + 1);
        struct product text = product_zero();
        add_product(&text, vec_reverse(ciphertexts[i]), key, first);
        low[i] = text.low;
        middle[i] = text.middle;
        high[i] = text.high;
        aad[i] = load_short_aad(jobs + i);
        aad_powers[i] = key->powers[first - 1];
        lengths[i] = _mm_set_epi64x((long long)jobs[i].aad_len, (long long)jobs[i].len);
        h[i] = key->powers[power_index(1)];
    }
    struct product sum = {xor_each(low), xor_each(middle), xor_each(high)};
    add_own_products(&sum, vec_reverse(vec_gather(aad)), aad_powers);
    add_own_products(&sum, vec_gather(lengths) << 3, h);
    const vec hashes = vec_reverse(reduce_each(sum, hash_key_of(jobs)->reduction));
    UNROLLED for (int i = 0; i < FOUR; i++) {
        block_store(jobs[i].tag, vec_block(hashes, i) ^ masks[i]);
    }
}

#endif
