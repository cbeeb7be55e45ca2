/* GHASH by carry-less multiplication.
 *
 * Blocks are byte-reversed and H is multiplied by x once, which turns GHASH into POLYVAL (RFC 8452,
 * appendix A): no bit reflection, and a Montgomery reduction of two multiplications. A run of n
 * blocks is multiplied by H^n ... H^1 and reduced once. Each product is Karatsuba's three
 * multiplications, since the multiplier is the scarcest unit.
 *
 * key->powers descends to H^1 and ends in zeros, so a run of any length reads it forwards.
 * key->folded[i] holds Karatsuba's sum of the halves of powers[i]. */
#ifndef AESNI_AES_GHASH_H
#define AESNI_AES_GHASH_H

#include "aesni/aes/vector.h"

/* A sum of products, not yet reduced. */
struct product {
    vec low, middle, high;
};

INLINE struct product product_zero(void) {
    const vec zero = vec_from_block(_mm_setzero_si128());
    return (struct product){zero, zero, zero};
}

/* The index of H^exponent. */
INLINE size_t power_index(size_t exponent) {
    return GHASH_POWERS - exponent;
}

INLINE size_t blocks_in(size_t len) {
    return (len + AES_BLOCK - 1) / AES_BLOCK;
}

INLINE void multiply_add(struct product *sum, vec blocks, vec powers, vec folded) {
    sum->low ^= vec_clmul(blocks, powers, 0x00);
    PIN(sum->low);
    sum->high ^= vec_clmul(blocks, powers, 0x11);
    PIN(sum->high);
    sum->middle ^= vec_clmul(blocks ^ vec_swap_halves(blocks), folded, 0x00);
    PIN(sum->middle);
}

/* Adds a vector of blocks times the powers from `index` on. */
INLINE void add_product(struct product *sum, vec blocks, const struct ghash_key *key,
                        size_t index) {
    multiply_add(sum, blocks, vec_load(key->powers + index), vec_load(key->folded + index));
}

/* Two blocks times their own powers, in one vector if it holds them. */
INLINE struct product two_products(__m128i first, size_t first_index, __m128i last,
                                   size_t last_index, const struct ghash_key *key) {
    struct product sum = product_zero();
    multiply_add(&sum, vec_join(first, last),
                 vec_join(key->powers[first_index], key->powers[last_index]),
                 vec_join(key->folded[first_index], key->folded[last_index]));
    if (VEC_BLOCKS == 1) {
        add_product(&sum, vec_from_block(last), key, last_index);
    }
    return sum;
}

/* The x^121 + x^126 + x^127 of the polynomial, in the high half. */
INLINE vec polynomial_top(void) {
    return vec_constant(0xc200000000000000, 0);
}

/* Cancels the low half of `from` with a multiple of the polynomial. The result is 64 bits up. */
INLINE vec fold_up(vec from, enum ghash_reduction reduction) {
    if (__builtin_expect(reduction == BY_CLMUL, 1)) {
        return vec_swap_halves(from) ^ vec_clmul(from, polynomial_top(), 0x10);
    }
    /* Kounavis et al.: the polynomial is so sparse that a product with it is three shifts. */
    const vec low = vec_left64(from, 63) ^ vec_left64(from, 62) ^ vec_left64(from, 57);
    const vec high = vec_right64(from, 1) ^ vec_right64(from, 2) ^ vec_right64(from, 7);
    return vec_swap_halves(from) ^ vec_low_halves(low, high);
}

/* Also completes Karatsuba's middle term. */
INLINE void reduce_low(struct product *sum, enum ghash_reduction reduction) {
    sum->middle ^= sum->low ^ sum->high;
    PIN(sum->middle);
    sum->middle ^= fold_up(sum->low, reduction);
    PIN(sum->middle);
}

INLINE void reduce_middle(struct product *sum, enum ghash_reduction reduction) {
    sum->high ^= fold_up(sum->middle, reduction);
    PIN(sum->high);
}

INLINE __m128i reduce(struct product sum, enum ghash_reduction reduction) {
    reduce_low(&sum, reduction);
    reduce_middle(&sum, reduction);
    return vec_xor_blocks(sum.high);
}

/* One of the GROUP_VECS steps that hash a group. The vector that depends on the hash so far goes
 * last, which gives the previous reduction time to finish. */
INLINE void ghash_group_step(int step, struct product *sum, __m128i hash, const uint8_t *group,
                             const struct ghash_key *key) {
    const int i = (step + 1) % GROUP_VECS;
    vec blocks = vec_reverse(vec_load(group + i * VEC_BYTES));
    if (i == 0) {
        blocks ^= vec_from_block(hash);
    }
    add_product(sum, blocks, key, power_index(GROUP_BLOCKS) + i * VEC_BLOCKS);
}

static __m128i ghash_groups(__m128i hash, const uint8_t *data, size_t groups,
                            const struct ghash_key *key) {
    for (; groups > 0; groups--, data += GROUP_BYTES) {
        struct product sum = product_zero();
        UNROLLED for (int step = 0; step < GROUP_VECS; step++) {
            ghash_group_step(step, &sum, hash, data, key);
        }
        hash = reduce(sum, key->reduction);
    }
    return hash;
}

/* Adds a run of up to a group, padded with zeros, whose first block is XORed with `hash` and
 * multiplied by H^exponent. */
INLINE void add_run(struct product *sum, __m128i hash, const uint8_t *data, size_t len,
                    const struct ghash_key *key, size_t exponent) {
    vec carried = vec_from_block(hash);
    size_t index = power_index(exponent);
    for (; len >= VEC_BYTES; len -= VEC_BYTES, data += VEC_BYTES, index += VEC_BLOCKS) {
        add_product(sum, vec_reverse(vec_load(data)) ^ carried, key, index);
        carried = vec_from_block(_mm_setzero_si128());
    }
    if (len) {
        add_product(sum, vec_reverse(vec_load_start(data, len)) ^ carried, key, index);
    }
}

/* Continues a byte-reversed hash over data of any length, padded with zeros. */
INLINE __m128i ghash_update(__m128i hash, const uint8_t *data, size_t len,
                            const struct ghash_key *key) {
    const size_t rest = len % GROUP_BYTES;
    if (len >= GROUP_BYTES) {
        hash = ghash_groups(hash, data, len / GROUP_BYTES, key);
    }
    if (rest) {
        struct product sum = product_zero();
        add_run(&sum, hash, data + len - rest, rest, key, blocks_in(rest));
        hash = reduce(sum, key->reduction);
    }
    return hash;
}

static void ghash(struct aesni_job *jobs, size_t count) {
    for (const struct aesni_job *job = jobs; job < jobs + count; job++) {
        const __m128i start = block_reverse(block_load(job->iv));
        block_store(job->out, block_reverse(ghash_update(start, job->in, job->len, job->key)));
    }
}

INLINE __m128i times_x(__m128i element) {
    const __m128i overflow = _mm_srai_epi32(_mm_shuffle_epi32(element, 0xff), 31);
    const __m128i carry = _mm_slli_si128(_mm_srli_epi64(element, 63), 8);
    const __m128i polynomial = vec_first(polynomial_top()) | _mm_cvtsi32_si128(1);
    return (_mm_slli_epi64(element, 1) | carry) ^ (overflow & polynomial);
}

INLINE void set_power(struct ghash_key *key, size_t exponent, __m128i power) {
    const size_t index = power_index(exponent);
    key->powers[index] = power;
    key->folded[index] = power ^ _mm_unpackhi_epi64(power, power);
}

static void ghash_prepare(struct ghash_key *key, const uint8_t h[AES_BLOCK],
                          enum ghash_reduction reduction) {
    memset(key, 0, sizeof *key);
    key->reduction = reduction;
    __m128i power = times_x(block_reverse(block_load(h)));
    set_power(key, 1, power);
    for (size_t exponent = 2; exponent <= GHASH_POWERS; exponent++) {
        struct product sum = product_zero();
        add_product(&sum, vec_from_block(power), key, power_index(1));
        power = reduce(sum, key->reduction);
        set_power(key, exponent, power);
    }
}

#endif
