/* GCM (NIST SP 800-38D). The main loop is stitched: GHASH steps lie between the AES rounds, so the
 * AES units and the multiplier work at once. Decryption hashes the group that it is about to
 * overwrite. Encryption runs ENCRYPTION_LEAD groups ahead of its hash, which then never waits for
 * ciphertext. */
#ifndef AESNI_AES_GCM_H
#define AESNI_AES_GCM_H

#include "aesni/aes/ctr.h"
#include "aesni/aes/gcm_short.h"
#include "aesni/aes/ghash.h"

#include <stdbool.h>

enum { ENCRYPTION_LEAD = 2 };

static void gcm_prepare(struct gcm_key *key, const uint8_t *secret, size_t len,
                        enum ghash_reduction reduction) {
    uint8_t h[AES_BLOCK];
    aes_expand_key(&key->cipher, secret, len);
    block_store(h, aes_block(ENCRYPT, _mm_setzero_si128(), schedule_of(&key->cipher)));
    ghash_prepare(&key->hash, h, reduction);
    explicit_bzero(h, sizeof h);
}

/* The result depends on the key, so nothing may branch on a GCM counter. */
static __m128i hash_iv(const uint8_t *iv, size_t len, const struct ghash_key *key) {
    const __m128i hash = ghash_update(_mm_setzero_si128(), iv, len, key);
    struct product sum = product_zero();
    add_product(&sum, vec_from_block(hash ^ length_block(0, len)), key, power_index(1));
    return reduce(sum, key->reduction);
}

/* The standard's J0, byte-reversed. */
INLINE __m128i first_counter(const struct aesni_job *job, const struct ghash_key *key) {
    if (job->iv_len != GCM_USUAL_IV) {
        return hash_iv(job->iv, job->iv_len, key);
    }
    return block_reverse(load_usual_iv(job->iv)) | _mm_cvtsi32_si128(1);
}

/* ctr_start for a group of a message with the usual IV, whose counters start at 2. Until they reach
 * the next multiple of GROUP_BLOCKS, they differ from the first vector's by known bits. */
INLINE void start_usual_counters(vec *state, vec *counters, struct schedule keys) {
    const vec first_key = first_round_key(keys);
    UNROLLED for (int i = 0; i < GROUP_VECS; i++) {
        const int counter = 2 + i * VEC_BLOCKS;
        if (i > 0 && counter < GROUP_BLOCKS) {
            state[i] = state[0] ^ vec_constant((uint64_t)(counter ^ 2) << 56, 0);
        } else {
            state[i] = vec_reverse(counters_plus(*counters, i * VEC_BLOCKS)) ^ first_key;
        }
        PIN(state[i]);
    }
    *counters = counters_plus(*counters, GROUP_BLOCKS);
}

/* Counter mode on the next group, while hashing the one at `ciphertext`.
 *
 * The order was found by measurement on Zen 3. The multiplications go early, and the reduction,
 * which is one long dependency chain, is spread over the later rounds so that its waiting
 * instructions do not fill the scheduler. */
INLINE __m128i stitched_group(struct cursor *at, vec *counters, bool usual, struct schedule keys,
                              __m128i hash, const uint8_t *ciphertext,
                              const struct ghash_key *hash_key) {
    enum { HALF = GROUP_VECS / 2 };
    const enum ghash_reduction reduction = usual ? BY_CLMUL : hash_key->reduction;
    vec state[GROUP_VECS];
    struct product sum = product_zero();

    if (usual) {
        start_usual_counters(state, counters, keys);
    } else {
        ctr_start(state, GROUP_VECS, counters, keys);
    }
    ghash_group_step(0, &sum, hash, ciphertext, hash_key);
    ghash_group_step(1, &sum, hash, ciphertext, hash_key);
    aes_extra_rounds(ENCRYPT, state, GROUP_VECS, keys);
    UNROLLED for (int round = 0; round < 3; round++) {
        ghash_group_step(2 * round + 2, &sum, hash, ciphertext, hash_key);
        aes_round(ENCRYPT, state, HALF, keys.common + round);
        ghash_group_step(2 * round + 3, &sum, hash, ciphertext, hash_key);
        aes_round(ENCRYPT, state + HALF, HALF, keys.common + round);
    }
    aes_round(ENCRYPT, state, GROUP_VECS, keys.common + 3);
    reduce_low(&sum, reduction);
    aes_round(ENCRYPT, state, GROUP_VECS, keys.common + 4);
    aes_round(ENCRYPT, state, GROUP_VECS, keys.common + 5);
    reduce_middle(&sum, reduction);
    aes_round(ENCRYPT, state, GROUP_VECS, keys.common + 6);
    aes_round(ENCRYPT, state, GROUP_VECS, keys.common + 7);
    hash = vec_xor_blocks(sum.high);
    PIN(hash);
    aes_round(ENCRYPT, state, GROUP_VECS, keys.common + 8);
    ctr_finish(state, GROUP_VECS, at, keys);
    return hash;
}

/* Takes all the whole groups. */
INLINE __m128i gcm_groups(enum direction direction, struct cursor *at, vec *counters, bool usual_iv,
                          struct schedule keys, __m128i hash, const struct ghash_key *hash_key) {
    size_t lead = 0;
    for (; direction == ENCRYPT && lead < ENCRYPTION_LEAD && at->left >= GROUP_BYTES; lead++) {
        ctr_step(GROUP_VECS, at, counters, keys);
    }
    const uint8_t *ciphertext = direction == ENCRYPT ? at->out - lead * GROUP_BYTES : at->in;
    const bool usual = usual_iv && hash_key->reduction == BY_CLMUL;
    for (; usual && at->left >= GROUP_BYTES; ciphertext += GROUP_BYTES) {
        hash = stitched_group(at, counters, true, keys, hash, ciphertext, hash_key);
    }
    for (; at->left >= GROUP_BYTES; ciphertext += GROUP_BYTES) {
        hash = stitched_group(at, counters, false, keys, hash, ciphertext, hash_key);
    }
    return lead ? ghash_groups(hash, at->out - lead * GROUP_BYTES, lead, hash_key) : hash;
}

INLINE void gcm_message(enum direction direction, struct aesni_job *job) {
    const struct gcm_key *key = job->key;
    const struct schedule keys = schedule_of(&key->cipher);
    const __m128i first = first_counter(job, &key->hash);
    const __m128i tag_mask = aes_block(ENCRYPT, block_reverse(first), keys);
    vec counters = counters_plus(counters_from(first), 1);
    struct cursor at = cursor_of(job);

    __m128i hash = ghash_update(_mm_setzero_si128(), job->aad, job->aad_len, &key->hash);
    if (at.left >= GROUP_BYTES) {
        hash = gcm_groups(direction, &at, &counters, job->iv_len == GCM_USUAL_IV, keys, hash,
                          &key->hash);
    }

    /* What follows the whole groups shares one reduction with the lengths. */
    const size_t last_blocks = blocks_in(at.left) + 1;
    struct product sum = product_zero();
    __m128i lengths = length_block(job->aad_len, job->len);
    if (!at.left) {
        lengths ^= hash;
    } else if (direction == ENCRYPT) {
        ctr32(at, counters, keys);
        add_run(&sum, hash, at.out, at.left, &key->hash, last_blocks);
    } else {
        add_run(&sum, hash, at.in, at.left, &key->hash, last_blocks);
        ctr32(at, counters, keys);
    }
    add_product(&sum, vec_from_block(lengths), &key->hash, power_index(1));
    block_store(job->tag, block_reverse(reduce(sum, key->hash.reduction)) ^ tag_mask);
}

INLINE void gcm(enum direction direction, struct aesni_job *jobs, size_t count) {
    for (struct aesni_job *job = jobs; job < jobs + count;) {
        if (is_short(job)) {
            job = gcm_short_run(direction, job, jobs + count);
        } else {
            gcm_message(direction, job++);
        }
    }
}

static void gcm_encrypt(struct aesni_job *jobs, size_t count) {
    gcm(ENCRYPT, jobs, count);
}

static void gcm_decrypt(struct aesni_job *jobs, size_t count) {
    gcm(DECRYPT, jobs, count);
}

#endif
