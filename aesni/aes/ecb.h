/* ECB in both directions. */
#ifndef AESNI_AES_ECB_H
#define AESNI_AES_ECB_H

#include "aesni/aes/rounds.h"

INLINE void ecb_step(struct step step, struct cursor at, enum direction direction,
                     struct schedule keys) {
    vec state[GROUP_VECS];
    aes_start_on_input(direction, state, step, at.in, keys);
    const vec last_key = last_round_key(keys);
    UNROLLED for (int i = 0; i < step.count; i++) {
        step_store(step, at.out, i, aes_last_round(direction, state[i], last_key));
    }
}

INLINE void ecb(enum direction direction, const struct aesni_job *jobs, size_t count) {
    for (const struct aesni_job *job = jobs; job < jobs + count; job++) {
        const struct schedule keys = schedule_of(job->key);
        struct cursor at = cursor_of(job);
        FOR_EACH_STEP(ecb_step, at, direction, keys);
    }
}

static void ecb_encrypt(struct aesni_job *jobs, size_t count) {
    ecb(ENCRYPT, jobs, count);
}

static void ecb_decrypt(struct aesni_job *jobs, size_t count) {
    ecb(DECRYPT, jobs, count);
}

#endif
