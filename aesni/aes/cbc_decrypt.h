/* CBC decryption, whose blocks are independent because the ciphertext is all there. */
#ifndef AESNI_AES_CBC_DECRYPT_H
#define AESNI_AES_CBC_DECRYPT_H

#include "aesni/aes/rounds.h"

INLINE void cbc_decrypt_step(int count, struct cursor *at, __m128i *chain, struct schedule keys) {
    vec state[GROUP_VECS];
    aes_start_on_input(DECRYPT, state, count, at->in, keys);
    const vec last_key = last_round_key(keys);
    const vec before_first = vec_join(*chain, block_load(at->in));
    *chain = block_load(at->in + count * VEC_BYTES - AES_BLOCK);
    /* All loads come before any store, since `out` may be `in`. */
    UNROLLED for (int i = 0; i < count; i++) {
        const vec before = i ? vec_load(at->in + i * VEC_BYTES - AES_BLOCK) : before_first;
        state[i] = vec_aesdeclast(state[i], last_key ^ before);
    }
    UNROLLED for (int i = 0; i < count; i++) {
        vec_store(at->out + i * VEC_BYTES, state[i]);
    }
    advance(at, count * VEC_BYTES);
}

static void cbc_decrypt(struct aesni_job *jobs, size_t count) {
    for (const struct aesni_job *job = jobs; job < jobs + count; job++) {
        const struct schedule keys = schedule_of(job->key);
        struct cursor at = cursor_of(job);
        __m128i chain = block_load(job->iv);
        FOR_WHOLE_VECTORS(cbc_decrypt_step, &at, &chain, keys);
        if (VEC_BLOCKS == 2 && at.left) {
            block_store(at.out, aes_block(DECRYPT, block_load(at.in), keys) ^ chain);
        }
    }
}

#endif
