/* GCM on messages of less than a group, with the usual 12-byte IV and at most a block of AAD.
 *
 * Such a message is two dependency chains in a row, counter mode and GHASH, and together they are
 * longer than the processor's out-of-order window. So a run of jobs takes one pass for counter mode
 * and one for GHASH, and in each pass several jobs overlap. The first pass leaves its share of the
 * tag in the job. */
#ifndef AESNI_AES_GCM_SHORT_H
#define AESNI_AES_GCM_SHORT_H

#include "aesni/aes/ctr.h"
#include "aesni/aes/ghash.h"

#include <stdbool.h>

enum { GCM_USUAL_IV = 12, SHORT_RUN = 32 /* jobs, whose keys and data stay in the L1 cache */ };

/* Byte-reversed, like everything that is hashed. */
INLINE __m128i length_block(size_t first_len, size_t second_len) {
    return _mm_slli_epi64(_mm_set_epi64x((long long)first_len, (long long)second_len), 3);
}

/* The 12 bytes of the IV, and then four zero bytes. */
INLINE __m128i load_usual_iv(const uint8_t *iv) {
    return _mm_insert_epi32(_mm_loadl_epi64((const __m128i *)iv), (int)load_bytes(iv + 8, 4), 2);
}

INLINE bool is_short(const struct aesni_job *job) {
    return job->len < GROUP_BYTES && job->iv_len == GCM_USUAL_IV && job->aad_len <= AES_BLOCK;
}

/* Counter blocks with a zero IV, from a `first` below 255. */
INLINE vec small_counters(uint64_t first) {
    return vec_series(first << 56, 0, UINT64_C(1) << 56, 0);
}

INLINE const struct ghash_key *hash_key_of(const struct aesni_job *job) {
    return &((const struct gcm_key *)job->key)->hash;
}

/* Up to a block of AAD, padded with zeros. */
INLINE __m128i load_short_aad(const struct aesni_job *job) {
    return LIKELY(job->aad_len) ? block_load_start(job->aad, job->aad_len) : _mm_setzero_si128();
}

INLINE void add_to_tag(struct aesni_job *job, __m128i share) {
    block_store(job->tag, block_load(job->tag) ^ share);
}

/* Counter mode on a message of one step, and the encrypted first counter, which masks the tag. */
INLINE void short_ctr(struct step step, struct aesni_job *job) {
    const struct schedule keys = schedule_of(job->key);
    const struct cursor at = cursor_of(job);
    const vec start = vec_broadcast(load_usual_iv(job->iv)) ^ first_round_key(keys);
    vec state[GROUP_VECS + 1];
    UNROLLED for (int i = 0; i <= step.count; i++) {
        state[i] = start ^ small_counters(i < step.count ? 2 + i * VEC_BLOCKS : 1);
    }
    aes_middle_rounds(ENCRYPT, state, step.count + 1, keys);
    const vec last_key = last_round_key(keys);
    ctr_finish(state, step, at, last_key);
    add_to_tag(job, vec_first(vec_aesenclast(state[step.count], last_key)));
}

INLINE __m128i short_hash(const struct aesni_job *job, const uint8_t *ciphertext) {
    const struct ghash_key *key = hash_key_of(job);
    const size_t blocks = blocks_in(job->len);
    struct product sum = two_products(block_reverse(load_short_aad(job)), power_index(blocks + 2),
                                      length_block(job->aad_len, job->len), power_index(1), key);
    add_run(&sum, _mm_setzero_si128(), ciphertext, job->len, key, blocks + 1);
    return block_reverse(reduce(sum, key->reduction));
}

OUT_OF_LINE void short_ctr_pass(struct aesni_job *job, const struct aesni_job *end) {
    for (; job < end; job++) {
        if (LIKELY(job->len)) {
            IN_ONE_STEP(job->len, short_ctr, job)
        } else {
            short_ctr((struct step){0, 0}, job);
        }
    }
}

OUT_OF_LINE void short_hash_pass(enum direction direction, struct aesni_job *job,
                                 const struct aesni_job *end) {
    for (; job < end; job++) {
        add_to_tag(job, short_hash(job, direction == ENCRYPT ? job->out : job->in));
    }
}

/* Takes the short jobs that come first, up to SHORT_RUN, and returns the job after them. */
INLINE struct aesni_job *gcm_short_run(enum direction direction, struct aesni_job *first,
                                       const struct aesni_job *end) {
    struct aesni_job *job = first;
    for (; job < end && job - first < SHORT_RUN && is_short(job); job++) {
        block_store(job->tag, _mm_setzero_si128());
    }
    if (direction == DECRYPT) {
        short_hash_pass(DECRYPT, first, job);
    }
    short_ctr_pass(first, job);
    if (direction == ENCRYPT) {
        short_hash_pass(ENCRYPT, first, job);
    }
    return job;
}

#endif
