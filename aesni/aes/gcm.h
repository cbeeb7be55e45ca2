/* GCM (NIST SP 800-38D). Decryption hashes the step that it is about to overwrite. Encryption runs
 * ENCRYPTION_LEAD groups ahead of its hash, which then never waits for ciphertext. */
#ifndef AESNI_AES_GCM_H
#define AESNI_AES_GCM_H

#include "aesni/aes/gcm_stitch.h"
#if VEC_BLOCKS == 4
#include "aesni/aes/gcm_four.h"
#endif

/* With 512-bit vectors a 1500-byte packet is only three groups, so its last, partial group is
 * stitched too (see gcm_stitch.h). */
enum { STITCHED_ENDS = VEC_BLOCKS == 4, ENCRYPTION_LEAD = STITCHED_ENDS ? 1 : 2 };

static void gcm_prepare(struct gcm_key *key, const uint8_t *secret, size_t len,
                        enum ghash_reduction reduction) {
    uint8_t h[AES_BLOCK];
    aes_expand_key(&key->cipher, secret, len);
    block_store(h, encrypt_block(_mm_setzero_si128(), schedule_of(&key->cipher)));
    ghash_prepare(&key->hash, h, reduction);
    explicit_bzero(h, sizeof h);
}

/* The hash of an IV depends on the key, so nothing may branch on a GCM counter. */
static __m128i hash_iv(const uint8_t *iv, size_t len, const struct ghash_key *key) {
    const __m128i hash = ghash_update(_mm_setzero_si128(), iv, len, key);
    return times_h(hash ^ length_block(0, len), key);
}

/* The standard's J0, byte-reversed. */
INLINE __m128i first_counter(const struct aesni_job *job, const struct ghash_key *key) {
    if (job->iv_len != GCM_USUAL_IV) {
        return hash_iv(job->iv, job->iv_len, key);
    }
    return block_reverse(load_usual_iv(job->iv)) | _mm_cvtsi32_si128(1);
}

/* The end of a message's hash: up to a group of ciphertext and the lengths, in one reduction. */
struct ending {
    struct aesni_job *job;
    const uint8_t *ciphertext;
    size_t len;
    __m128i hash, tag_mask;
};

INLINE void write_tag(const struct ending *end, __m128i hash) {
    block_store(end->job->tag, block_reverse(hash) ^ end->tag_mask);
}

INLINE void end_alone(const struct ending *end) {
    const struct ghash_key *key = hash_key_of(end->job);
    __m128i lengths = length_block(end->job->aad_len, end->job->len);
    struct product sum = product_zero();
    if (end->len) {
        add_run(&sum, end->hash, end->ciphertext, end->len, key, blocks_in(end->len) + 1);
    } else {
        lengths ^= end->hash;
    }
    add_product(&sum, vec_from_block(lengths), key, power_index(1));
    write_tag(end, reduce(sum, key->reduction));
}

/* Hashes a message's ending between the AES rounds of a step. In decryption that is the message's
 * own last step, and in encryption the first step of the next message.
 */
INLINE void end_stitched(struct step step, const struct ending *end, enum direction direction,
                         struct message *m) {
    const struct ghash_key *key = hash_key_of(end->job);
    struct hashing last = group_hashing(end->hash, end->ciphertext, key);
    last.step = step;
    last.index = power_index(blocks_in(end->len) + 1);
    add_product(&last.sum, vec_from_block(length_block(end->job->aad_len, end->job->len)), key,
                power_index(1));
    write_tag(end, stitched_step(direction == DECRYPT ? step : WHOLE_GROUP, m, true, last));
}

/* One step of the message, while the group at `ciphertext` is hashed. */
INLINE void next_step(struct step step, struct message *m, bool usual, const uint8_t *ciphertext) {
    m->hash = stitched_step(step, m, usual, group_hashing(m->hash, ciphertext, m->hash_key));
}

INLINE const uint8_t *to_hash(enum direction direction, const struct message *m, size_t lead) {
    return direction == ENCRYPT ? m->at.out - lead * GROUP_BYTES : m->at.in;
}

/* On entry, `waiting` holds the unhashed ending of an earlier message, or has no job. On return, it
 * does the same for this message. */
INLINE void gcm_message(enum direction direction, struct aesni_job *job, struct ending *waiting) {
    const struct ghash_key *hash_key = hash_key_of(job);
    const __m128i first = first_counter(job, hash_key);
    struct message m = {.at = cursor_of(job),
                        .counters = counters_plus(counters_from(first), 1),
                        .keys = schedule_of(job->key),
                        .hash_key = hash_key};
    const bool usual = job->iv_len == GCM_USUAL_IV && hash_key->reduction == BY_CLMUL;
    const bool stitch_ends = STITCHED_ENDS && usual && job->len > GROUP_BYTES;

    size_t lead = 0;
    if (direction == ENCRYPT && stitch_ends && waiting->job) {
        IN_ONE_STEP(waiting->len, end_stitched, waiting, ENCRYPT, &m)
        advance(&m.at, GROUP_BYTES);
        lead++;
    }
    for (; direction == ENCRYPT && lead < ENCRYPTION_LEAD && m.at.left >= GROUP_BYTES; lead++) {
        ctr_step(WHOLE_GROUP, m.at, &m.counters, m.keys);
        advance(&m.at, GROUP_BYTES);
    }
    m.hash = LIKELY(job->aad_len - 1 < AES_BLOCK)
                 ? times_h(block_reverse(block_load_start(job->aad, job->aad_len)), hash_key)
                 : ghash_update(_mm_setzero_si128(), job->aad, job->aad_len, hash_key);
    const __m128i tag_mask = encrypt_block(block_reverse(first), m.keys);

    for (; usual && m.at.left >= GROUP_BYTES + (size_t)stitch_ends; advance(&m.at, GROUP_BYTES)) {
        next_step(WHOLE_GROUP, &m, true, to_hash(direction, &m, ENCRYPTION_LEAD));
    }
    for (; !usual && m.at.left >= GROUP_BYTES; advance(&m.at, GROUP_BYTES)) {
        next_step(WHOLE_GROUP, &m, false, to_hash(direction, &m, ENCRYPTION_LEAD));
    }

    if (direction == ENCRYPT && stitch_ends) {
        IN_ONE_STEP(m.at.left, next_step, &m, true, to_hash(ENCRYPT, &m, ENCRYPTION_LEAD))
        *waiting = (struct ending){job, m.at.out, m.at.left, m.hash, tag_mask};
        return;
    }
    if (lead) {
        m.hash = ghash_groups(m.hash, to_hash(ENCRYPT, &m, lead), lead, hash_key);
    }
    const struct ending end = {job, to_hash(direction, &m, 0), m.at.left, m.hash, tag_mask};
    if (stitch_ends) {
        IN_ONE_STEP(m.at.left, end_stitched, &end, DECRYPT, &m)
    } else if (direction == ENCRYPT) {
        ctr32(m.at, m.counters, m.keys);
        end_alone(&end);
    } else {
        end_alone(&end);
        ctr32(m.at, m.counters, m.keys);
    }
}

INLINE void gcm(enum direction direction, struct aesni_job *jobs, size_t count) {
    struct ending waiting = {.job = NULL};
    for (struct aesni_job *job = jobs; job < jobs + count;) {
#if VEC_BLOCKS == 4
        if (starts_with_four(job, jobs + count)) {
            gcm_four(direction, job);
            job += FOUR;
            continue;
        }
#endif
        if (is_short(job)) {
            job = gcm_short_run(direction, job, jobs + count);
        } else {
            gcm_message(direction, job++, &waiting);
        }
    }
    if (waiting.job) {
        end_alone(&waiting);
    }
}

static void gcm_encrypt(struct aesni_job *jobs, size_t count) {
    gcm(ENCRYPT, jobs, count);
}

static void gcm_decrypt(struct aesni_job *jobs, size_t count) {
    gcm(DECRYPT, jobs, count);
}

#endif
