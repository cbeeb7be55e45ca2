/* CBC decryption, whose blocks are independent because the ciphertext is all there. */
#ifndef AESNI_AES_CBC_DECRYPT_H
#define AESNI_AES_CBC_DECRYPT_H

#include "aesni/aes/rounds.h"

INLINE void cbc_decrypt_step(struct step step, struct cursor at, __m128i *chain,
                             struct schedule keys) {
    vec state[GROUP_VECS];
    aes_start_on_input(DECRYPT, state, step, at.in, keys);
    const vec last_key = last_round_key(keys);
    /* All loads come before any store, since `out` may be `in`. */
    UNROLLED for (int i = 0; i < step.count; i++) {
        const vec before = i ? step_load(step, at.in - AES_BLOCK, i)
                             : vec_shift_in(*chain, step_load(step, at.in, 0));
        state[i] = vec_aesdeclast(state[i], last_key ^ before);
    }
    *chain = block_load(at.in + (step.count - 1) * VEC_BYTES + step.last_len - AES_BLOCK);
    UNROLLED for (int i = 0; i < step.count; i++) {
        step_store(step, at.out, i, state[i]);
    }
}

static void cbc_decrypt(struct aesni_job *jobs, size_t count) {
    for (const struct aesni_job *job = jobs; job < jobs + count; job++) {
        const struct schedule keys = schedule_of(job->key);
        struct cursor at = cursor_of(job);
        __m128i chain = block_load(job->iv);
        FOR_EACH_STEP(cbc_decrypt_step, at, &chain, keys);
    }
}

#endif
