/* Eight lanes of ChaCha20 on the vector units, stitched with Poly1305 on the integer units. */
#define VEC_BYTES 32
#include "aesni/chacha/keystream.h"
#include "aesni/chacha/poly1305.h"
#include "aesni/chacha/stitch.h"

_Static_assert(offsetof(struct group, spills) == sizeof(vec[STATE_WORDS]), "they follow the state");

static void xor_pass(struct group *group, size_t sets, const uint8_t *in, uint8_t *out) {
    (void)sets;
    struct backlog none = {0};
    chacha_stitched_passes(group->state, in, out, 1, &none);
}

/* A longer tail is cheaper in a pass of its own, which has idle lanes but hides the hashing. A lone
 * job has the other lanes of its key's pass for nothing. */
INLINE size_t max_shared_tail(size_t count) {
    return (size_t)(count == 1 ? LANES - 1 : LANES / 2) * CHACHA_BLOCK;
}

/* A job that has passes of its own. */
struct message {
    struct aesni_job *job;
    const uint8_t *mac_key;
    uint8_t *own_tail; /* where the last pass leaves its keystream; NULL if the tail is shared */
};

/* The job's passes from byte `at` on. */
INLINE void run_passes(vec *state, struct message message, size_t at, struct backlog *backlog) {
    const struct aesni_job *job = message.job;
    if (at < body_len(job)) {
        const size_t passes = (body_len(job) - at) / PASS_BYTES;
        chacha_stitched_passes(state, job->in + at, job->out + at, passes, backlog);
    }
    if (message.own_tail && at <= body_len(job)) {
        chacha_stitched_passes(state, zeros, message.own_tail, 1, backlog);
    }
}

INLINE void finish_text(struct message message) {
    xor_tail(message.job, message.own_tail ? message.own_tail : message.mac_key + CHACHA_BLOCK);
}

INLINE void start_backlog(struct backlog *backlog, struct message message, bool encrypting) {
    const struct aesni_job *job = message.job;
    struct poly1305 mac = poly1305_start(message.mac_key);
    poly1305_absorb(&mac, job->aad, job->aad_len);
    const uint8_t *text = ciphertext(job, encrypting);
    *backlog = (struct backlog){mac, text, text + job->len / POLY_BLOCK * POLY_BLOCK};
}

INLINE void finish_backlog(const struct backlog *backlog, struct message message) {
    struct poly1305 mac = backlog->mac;
    const size_t left = (size_t)(backlog->end - backlog->next) + message.job->len % POLY_BLOCK;
    poly1305_absorb(&mac, backlog->next, left);
    poly1305_finish(&mac, message.mac_key, message.job);
}

/* Each pass hashes the text that it is about to decrypt. */
INLINE void decrypt_long(vec *state, const struct message *messages, size_t count,
                         struct backlog *backlog) {
    for (size_t i = 0; i < count; i++) {
        start_backlog(backlog, messages[i], false);
        start_body(state, messages[i].job);
        run_passes(state, messages[i], 0, backlog);
        finish_backlog(backlog, messages[i]);
        finish_text(messages[i]);
    }
}

/* Each pass hashes what the one before it wrote, which for a job's first is the previous job's. */
INLINE void encrypt_long(vec *state, const struct message *messages, size_t count,
                         struct backlog *backlog) {
    for (size_t i = 0; i < count; i++) {
        const struct aesni_job *job = messages[i].job;
        start_body(state, job);
        chacha_stitched_passes(state, body_len(job) ? job->in : zeros,
                               body_len(job) ? job->out : messages[i].own_tail, 1, backlog);
        if (i > 0) {
            finish_backlog(backlog, messages[i - 1]);
        }
        start_backlog(backlog, messages[i], true);
        run_passes(state, messages[i], PASS_BYTES, backlog);
        finish_text(messages[i]);
    }
    finish_backlog(backlog, messages[count - 1]);
}

INLINE void run_group(struct group *group, struct aesni_job *jobs, size_t count, bool encrypting) {
    const size_t max_tail = max_shared_tail(count);
    start_group(group, jobs, count, max_tail);

    struct message messages[GROUP_JOBS];
    size_t long_count = 0;
    uint8_t *spare = group->keystream + group->keystream_len;
    for (size_t i = 0; i < count; i++) {
        struct aesni_job *job = &jobs[i];
        const uint8_t *mac_key = group->mac_key[i];
        if (job->len > max_tail) {
            messages[long_count++] =
                (struct message){job, mac_key, tail_len(job) > max_tail ? spare : NULL};
        } else if (encrypting) {
            xor_tail(job, mac_key + CHACHA_BLOCK);
            authenticate(job, mac_key, true);
        } else {
            authenticate(job, mac_key, false);
            xor_tail(job, mac_key + CHACHA_BLOCK);
        }
    }
    if (long_count) {
        struct backlog backlog = {0};
        if (encrypting) {
            encrypt_long(group->state, messages, long_count, &backlog);
        } else {
            decrypt_long(group->state, messages, long_count, &backlog);
        }
        *(volatile struct poly1305 *)&backlog.mac = (struct poly1305){0};
        group->keystream_len += PASS_BYTES; /* so that the spare is wiped */
    }
}

CHACHA_KERNELS(chacha_kernels_avx2);
