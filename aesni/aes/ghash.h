/* GHASH by carry-less multiplication.
 *
 * Blocks are byte-reversed and H is multiplied by x once, which turns GHASH into POLYVAL (RFC 8452,
 * appendix A): no bit reflection, and a Montgomery reduction of two multiplications. A run of n
 * blocks is multiplied by H^n ... H^1 and reduced once. Each product is Karatsuba's three
 * multiplications, since the multiplier is the scarcest unit.
 *
 * key->powers descends to H^1 and ends in zeros, so a run of any length reads it forwards.
 * key->folded[i] holds, twice, Karatsuba's sum of the halves of powers[i]. */
#ifndef AESNI_AES_GHASH_H
#define AESNI_AES_GHASH_H

#include "aesni/aes/group.h"

#include <stdbool.h>

/* One reduction covers a block of AAD, a group and the lengths. */
enum { GHASH_POWERS = GROUP_BLOCKS + 2 };
_Static_assert((int)GHASH_POWERS <= GHASH_MAX_POWER, "the key has room");

/* A sum of products, not yet reduced. */
struct product {
    vec low, middle, high;
};

INLINE struct product product_zero(void) {
    const vec zero = vec_zero();
    return (struct product){zero, zero, zero};
}

/* The index of H^exponent. */
INLINE size_t power_index(size_t exponent) {
    return GHASH_MAX_POWER - exponent;
}

INLINE size_t blocks_in(size_t len) {
    return (len + AES_BLOCK - 1) / AES_BLOCK;
}

INLINE void multiply_add(struct product *sum, vec blocks, vec powers, vec folded) {
    sum->low ^= vec_clmul_low(blocks, powers);
    PIN(sum->low);
    sum->high ^= vec_clmul_high(blocks, powers);
    PIN(sum->high);
    sum->middle ^= vec_clmul_low(blocks ^ vec_swap_halves(blocks), folded);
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

/* Cancels the low half of `from` with a multiple of the polynomial. The result is 64 bits up,
 * and is added to `to`. */
INLINE vec fold_into(vec to, vec from, enum ghash_reduction reduction) {
    if (__builtin_expect(reduction == BY_CLMUL, 1)) {
        return vec_xor3(to, vec_swap_halves(from), vec_clmul_low_by_high(from, polynomial_top()));
    }
    /* Kounavis et al.: the polynomial is so sparse that a product with it is three shifts. */
    typedef uint64_t halves __attribute__((vector_size(VEC_BYTES)));
    const halves x = (halves)from;
    const halves low = x << 63 ^ x << 62 ^ x << 57, high = x >> 1 ^ x >> 2 ^ x >> 7;
    return vec_xor3(to, vec_swap_halves(from), vec_low_halves((vec)low, (vec)high));
}

/* Also completes Karatsuba's middle term. */
INLINE void reduce_low(struct product *sum, enum ghash_reduction reduction) {
    sum->middle = vec_xor3(sum->middle, sum->low, sum->high);
    PIN(sum->middle);
    sum->middle = fold_into(sum->middle, sum->low, reduction);
    PIN(sum->middle);
}

INLINE void reduce_middle(struct product *sum, enum ghash_reduction reduction) {
    sum->high = fold_into(sum->high, sum->middle, reduction);
    PIN(sum->high);
}

INLINE vec reduce_each(struct product sum, enum ghash_reduction reduction) {
    reduce_low(&sum, reduction);
    reduce_middle(&sum, reduction);
    return sum.high;
}

INLINE __m128i reduce(struct product sum, enum ghash_reduction reduction) {
    return vec_xor_blocks(reduce_each(sum, reduction));
}

INLINE __m128i times_h(__m128i block, const struct ghash_key *key) {
    struct product sum = product_zero();
    add_product(&sum, vec_from_block(block), key, power_index(1));
    return vec_first(reduce_each(sum, key->reduction));
}

/* The hashing of one step's vectors, split into GROUP_VECS parts so that AES rounds can run between
 * them. */
struct hashing {
    struct step step;
    const uint8_t *data;
    const struct ghash_key *key;
    size_t index; /* of the first block's power */
    __m128i hash; /* so far, which is added to the first block */
    struct product sum;
    vec pair[2], folded_pair;
};

INLINE struct hashing group_hashing(__m128i hash, const uint8_t *data,
                                    const struct ghash_key *key) {
    return (struct hashing){.step = WHOLE_GROUP,
                            .data = data,
                            .key = key,
                            .index = power_index(GROUP_BLOCKS),
                            .hash = hash};
}

INLINE vec hashing_input(const struct hashing *h, int i) {
    const vec blocks = vec_reverse(step_load(h->step, h->data, i));
    return blocks ^ vec_from_block(i ? _mm_setzero_si128() : h->hash);
}

/* With 32 registers and a three-way XOR, two vectors at once take fewer instructions. One vector
 * then holds the folded blocks of both. */
INLINE vec fold_pair(vec a, vec b) {
    vec folded = vec_low_halves(a, b) ^ vec_high_halves(a, b);
    PIN(folded);
    return folded;
}

/* The folds of blocks[0] and powers[0] are in low halves, and the others in high halves. */
INLINE void multiply_add_pair(struct product *sum, const vec *blocks, vec folded, const vec *powers,
                              const vec *folded_powers) {
    vec low[2], high[2], middle[2];
    /* AMD's cores lose time at each change between these instructions and others. */
    UNROLLED for (int k = 0; k < 2; k++) {
        low[k] = vec_clmul_low(blocks[k], powers[k]);
        PIN(low[k]);
        high[k] = vec_clmul_high(blocks[k], powers[k]);
        PIN(high[k]);
        middle[k] =
            k ? vec_clmul_high(folded, folded_powers[k]) : vec_clmul_low(folded, folded_powers[k]);
        PIN(middle[k]);
    }
    sum->low = vec_xor3(sum->low, low[0], low[1]);
    PIN(sum->low);
    sum->high = vec_xor3(sum->high, high[0], high[1]);
    PIN(sum->high);
    sum->middle = vec_xor3(sum->middle, middle[0], middle[1]);
    PIN(sum->middle);
}

INLINE void read_pair(struct hashing *h, int i) {
    h->pair[0] = hashing_input(h, i);
    h->pair[1] = hashing_input(h, i + 1);
    h->folded_pair = fold_pair(h->pair[0], h->pair[1]);
}

INLINE void multiply_pair(struct hashing *h, int i) {
    vec powers[2], folded_powers[2];
    UNROLLED for (int k = 0; k < 2; k++) {
        const size_t index = h->index + (i + k) * VEC_BLOCKS;
        powers[k] = vec_load(h->key->powers + index);
        PIN(powers[k]);
        folded_powers[k] = vec_load(h->key->folded + index);
    }
    multiply_add_pair(&h->sum, h->pair, h->folded_pair, powers, folded_powers);
}

/* The vector that depends on the hash so far goes last, which gives the previous reduction time to
 * finish. */
INLINE void hash_part(struct hashing *h, int part) {
    const bool pairs = VEC_BLOCKS == 4;
    const int i = (part + 1 + pairs) % GROUP_VECS;
    if (pairs && i % 2 == 0 && i + 1 < h->step.count) {
        read_pair(h, i);
    } else if (pairs && i % 2 == 1 && i < h->step.count) {
        multiply_pair(h, i - 1);
    } else if (i < h->step.count) {
        add_product(&h->sum, hashing_input(h, i), h->key, h->index + i * VEC_BLOCKS);
    }
}

INLINE __m128i hash_all_parts(struct hashing h) {
    UNROLLED for (int part = 0; part < GROUP_VECS; part++) {
        hash_part(&h, part);
    }
    return reduce(h.sum, h.key->reduction);
}

static __m128i ghash_groups(__m128i hash, const uint8_t *data, size_t groups,
                            const struct ghash_key *key) {
    for (; groups > 0; groups--, data += GROUP_BYTES) {
        hash = hash_all_parts(group_hashing(hash, data, key));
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
        carried = vec_zero();
    }
    if (len) {
        add_product(sum, vec_reverse(vec_load_part(data, len)) ^ carried, key, index);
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
    key->folded[index] = power ^ _mm_shuffle_epi32(power, 0x4e);
}

static void ghash_prepare(struct ghash_key *key, const uint8_t h[AES_BLOCK],
                          enum ghash_reduction reduction) {
    memset(key, 0, sizeof *key);
    key->reduction = reduction;
    __m128i power = times_x(block_reverse(block_load(h)));
    set_power(key, 1, power);
    for (size_t exponent = 2; exponent <= GHASH_POWERS; exponent++) {
        power = times_h(power, key);
        set_power(key, exponent, power);
    }
}

#endif
