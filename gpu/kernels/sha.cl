/* SHA and HMAC with a thread for each message, which arrives padded. An HMAC job arrives in the
 * state that follows the inner pad, and its key begins with the state that follows the outer pad.
 */

FUNCTION void spill_quad(u32 *words, quad a) {
    words[0] = a.x, words[1] = a.y, words[2] = a.z, words[3] = a.w;
}

FUNCTION void hash_message(GLOBAL quad *arena, const gpu_plan plan, u32 digest_words) {
    if (THREAD_INDEX >= plan.job_count) {
        return;
    }
    GLOBAL gpu_job *job = job_at(arena, plan, THREAD_INDEX);
    const u32 end = job->end;
    u32 state[8], w[16];
    spill_quad(state, job->value[0]);
    spill_quad(state + 4, job->value[1]);

    /* The outer hash is one more turn of the loop, so that the rounds are compiled once. */
    KEEP_ROLLED
    for (u32 at = job->first; at < end + plan.keyed; at += 4) {
        if (at < end) {
            UNROLL
            for (u32 i = 0; i < 4; i++) {
                spill_quad(w + 4 * i, quad_swap_bytes((arena + plan.data + at)[i]));
            }
        } else {
            UNROLL
            for (u32 i = 0; i < 16; i++) {
                w[i] = i < digest_words ? state[i % 8] : 0;
            }
            w[digest_words] = 0x80000000;
            w[15] = 512 + 32 * digest_words;
            spill_quad(state, arena[job->key]);
            spill_quad(state + 4, arena[job->key + 1]);
        }
        sha_compress(digest_words, state, w);
    }
    job->value[0] = quad_swap_bytes(quad_of(state[0], state[1], state[2], state[3]));
    job->value[1] = quad_swap_bytes(quad_of(state[4], state[5], state[6], state[7]));
}

KERNEL(sha1, FLOW_THREADS) {
    hash_message(arena, plan, SHA1_WORDS);
}

KERNEL(sha256, FLOW_THREADS) {
    hash_message(arena, plan, SHA256_WORDS);
}
