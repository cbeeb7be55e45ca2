/* Counter mode. Counters are kept byte-reversed, so that a 32-bit addition steps them. That is
 * GCM's increment; CTR proper splits the message where a carry leaves those 32 bits. */
#ifndef AESNI_AES_CTR_H
#define AESNI_AES_CTR_H

#include "aesni/aes/rounds.h"

INLINE vec counters_plus(vec counters, int blocks) {
    return vec_add32(counters, vec_constant(0, blocks));
}

/* Consecutive counters, from a byte-reversed first. */
INLINE vec counters_from(__m128i first) {
    return vec_add32(vec_broadcast(first), vec_series(0, 0, 0, 1));
}

/* The next `count` vectors of counter blocks, with the first round key added. */
INLINE void ctr_start(vec *state, int count, vec *counters, struct schedule keys) {
    const vec first_key = first_round_key(keys);
    UNROLLED for (int i = 0; i < count; i++) {
        state[i] = vec_reverse(counters_plus(*counters, i * VEC_BLOCKS)) ^ first_key;
        PIN(state[i]);
    }
    *counters = counters_plus(*counters, count * VEC_BLOCKS);
}

/* The last round, with the input added to its key. */
INLINE void ctr_finish(const vec *state, struct step step, struct cursor at, vec last_key) {
    UNROLLED for (int i = 0; i < step.count; i++) {
        step_store(step, at.out, i, vec_aesenclast(state[i], last_key ^ step_load(step, at.in, i)));
    }
}

INLINE void ctr_step(struct step step, struct cursor at, vec *counters, struct schedule keys) {
    vec state[GROUP_VECS];
    ctr_start(state, step.count, counters, keys);
    aes_middle_rounds(ENCRYPT, state, step.count, keys);
    ctr_finish(state, step, at, last_round_key(keys));
}

/* Counter mode with a counter that wraps at 32 bits. */
INLINE void ctr32(struct cursor at, vec counters, struct schedule keys) {
    FOR_EACH_STEP(ctr_step, at, &counters, keys);
}

/* The branches here depend on the IV, which is public. */
static void ctr(struct aesni_job *jobs, size_t count) {
    for (const struct aesni_job *job = jobs; job < jobs + count; job++) {
        const struct schedule keys = schedule_of(job->key);
        uint64_t high = __builtin_bswap64(load_bytes(job->iv, 8));
        uint64_t low = __builtin_bswap64(load_bytes(job->iv + 8, 8));
        for (struct cursor at = cursor_of(job); at.left;) {
            const uint64_t blocks_to_carry = (UINT64_C(1) << 32) - (uint32_t)low;
            struct cursor part = at;
            if (part.left > blocks_to_carry * AES_BLOCK) {
                part.left = blocks_to_carry * AES_BLOCK;
            }
            ctr32(part, counters_from(_mm_set_epi64x((long long)high, (long long)low)), keys);
            advance(&at, part.left);
            low += blocks_to_carry;
            high += low == 0;
        }
    }
}

#endif
