/* GCM on messages of less than a group, with the usual IV and at most a block of AAD.
 *
 * Such a message is two dependency chains in a row, counter mode and GHASH, and together they are
 * too long for the processor to see past. So a run of jobs takes one pass for each, in which
 * several jobs are under way at once. The first pass leaves its share of the tag in the job. */
#ifndef AESNI_AES_GCM_SHORT_H
#define AESNI_AES_GCM_SHORT_H

#include "aesni/aes/ghash.h"
#include "aesni/aes/rounds.h"

#include <stdbool.h>

enum { GCM_USUAL_IV = 12, SHORT_RUN = 32 /* jobs, whose keys and data stay in the L1 cache */ };

_Static_assert(GHASH_POWERS >= GROUP_BLOCKS + 2, "one reduction covers AAD, a group and lengths");

/* Byte-reversed, like everything that is hashed. */
INLINE __m128i length_block(size_t first_len, size_t second_len) {
    return _mm_slli_epi64(_mm_set_epi64x((long long)first_len, (long long)second_len), 3);
}

/* Followed by four zero bytes. */
INLINE __m128i load_usual_iv(const uint8_t *iv) {
    return _mm_insert_epi32(_mm_loadl_epi64((const __m128i *)iv), (int)load_bytes(iv + 8, 4), 2);
}

INLINE bool is_short(const struct aesni_job *job) {
    return job->len < GROUP_BYTES && job->iv_len == GCM_USUAL_IV && job->aad_len <= AES_BLOCK;
}

/* Counter blocks with a zero IV, from a `first` below 255. */
INLINE vec small_counters(uint64_t first) {
    return vec_constants(first << 56, (first + 1) << 56);
}

/* Counter mode on a message of `count` vectors, of which the last may be partial. Returns the
 * encrypted first counter, which masks the tag. */
INLINE __m128i short_ctr_vectors(int count, const struct aesni_job *job) {
    const struct schedule keys = schedule_of(&((const struct gcm_key *)job->key)->cipher);
    const struct cursor at = cursor_of(job);
    const vec start = vec_broadcast(load_usual_iv(job->iv)) ^ first_round_key(keys);
    vec state[GROUP_VECS + 1];
    UNROLLED for (int i = 0; i <= count; i++) {
        state[i] = start ^ small_counters(i < count ? 2 + i * VEC_BLOCKS : 1);
    }
    aes_middle_rounds(ENCRYPT, state, count + 1, keys);
    const vec last_key = last_round_key(keys);
    UNROLLED for (int i = 0; i < count; i++) {
        const size_t offset = i * VEC_BYTES;
        const vec keystream = vec_aesenclast(state[i], last_key);
        if (i < count - 1 || at.left == offset + VEC_BYTES) {
            vec_store(at.out + offset, keystream ^ vec_load(at.in + offset));
        } else {
            xor_partial_vector(at.out + offset, at.in + offset, keystream, at.left - offset);
        }
    }
    return vec_first(vec_aesenclast(state[count], last_key));
}

INLINE __m128i short_ctr(const struct aesni_job *job) {
    switch (vectors_in(job->len)) {
    case 0:
        return short_ctr_vectors(0, job);
    case 1:
        return short_ctr_vectors(1, job);
    case 2:
        return short_ctr_vectors(2, job);
    case 3:
        return short_ctr_vectors(3, job);
    case 4:
        return short_ctr_vectors(4, job);
    case 5:
        return short_ctr_vectors(5, job);
    case 6:
        return short_ctr_vectors(6, job);
    case 7:
        return short_ctr_vectors(7, job);
    default:
        return short_ctr_vectors(GROUP_VECS, job);
    }
}

INLINE __m128i short_hash(const struct aesni_job *job, const uint8_t *ciphertext) {
    const struct ghash_key *key = &((const struct gcm_key *)job->key)->hash;
    const size_t blocks = blocks_in(job->len);
    const __m128i zero = _mm_setzero_si128();
    const __m128i aad =
        job->aad_len ? block_reverse(block_load_start(job->aad, job->aad_len)) : zero;
    struct product sum = two_products(aad, power_index(blocks + 2),
                                      length_block(job->aad_len, job->len), power_index(1), key);
    add_run(&sum, zero, ciphertext, job->len, key, blocks + 1);
    return block_reverse(reduce(sum, key->reduction));
}

INLINE void add_to_tag(struct aesni_job *job, __m128i share) {
    block_store(job->tag, block_load(job->tag) ^ share);
}

OUT_OF_LINE void short_ctr_pass(struct aesni_job *job, const struct aesni_job *end) {
    for (; job < end; job++) {
        add_to_tag(job, short_ctr(job));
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
