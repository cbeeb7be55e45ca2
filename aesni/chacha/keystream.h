/* Shares out the ChaCha20 blocks of a group of jobs.
 *
 * A *pass* makes a block in each lane of SETS sets. A message's *body* fills passes of its own. Its
 * Poly1305 key and its *tail*, which is the rest, share passes with those of the other jobs. These
 * come first and keep their keystream, so that the text can still be hashed before it is decrypted.
 */
#ifndef AESNI_CHACHA_KEYSTREAM_H
#define AESNI_CHACHA_KEYSTREAM_H

#include "aesni/chacha/chacha.h"
#include "aesni/chacha/rounds.h"

#include <stdbool.h>

/* Zen 5 takes two cycles for any vector instruction, so it needs two sets to keep busy. */
enum { SETS = VEC_BYTES == 64 ? 2 : 1, LANES = SETS * VEC_WORDS, PASS_BYTES = SETS * SET_BYTES };
enum { GROUP_JOBS = 16, MAX_SHARED_BLOCKS = GROUP_JOBS * (1 + LANES) + LANES };

static const _Alignas(64) uint8_t zeros[PASS_BYTES];

struct lane {
    __m128i counter_and_nonce;
    const uint8_t *key;
};

struct group {
    vec state[SETS * STATE_WORDS];
    vec spills[SETS == 2 ? 2 * STATE_WORDS : 4]; /* for the assembly */
    _Alignas(64) uint8_t keystream[MAX_SHARED_BLOCKS * CHACHA_BLOCK];
    size_t keystream_len;
    const uint8_t *mac_key[GROUP_JOBS]; /* a block of `keystream`, which the job's tail follows */
};

/* The tier's. XORs the text with the keystream of the state's first `sets` sets. */
static void xor_pass(struct group *group, size_t sets, const uint8_t *in, uint8_t *out);

INLINE size_t tail_len(const struct aesni_job *job) {
    return job->len % PASS_BYTES;
}

INLINE size_t body_len(const struct aesni_job *job) {
    return job->len - tail_len(job);
}

/* The last row of the job's block 0. */
INLINE __m128i nonce_row(const struct aesni_job *job) {
    const __m128i end = _mm_loadl_epi64((const __m128i *)(job->iv + 4));
    return _mm_insert_epi32(_mm_slli_si128(end, 8), (int)load_bytes(job->iv, 4), 1);
}

INLINE void load_rows(const struct lane lanes[VEC_BLOCKS], vec rows[4]) {
    rows[0] = constant_row();
    UNROLLED for (size_t row = 1; row < 4; row++) {
        __m128i parts[4] = {0};
        UNROLLED for (int i = 0; i < VEC_BLOCKS; i++) {
            parts[i] =
                row == 3 ? lanes[i].counter_and_nonce : block_load(lanes[i].key + 16 * (row - 1));
        }
#if VEC_BYTES == 64
        rows[row] = vec_gather(parts);
#else
        rows[row] = vec_join(parts[0], parts[1]);
#endif
    }
}

INLINE void load_set(const struct lane lanes[VEC_WORDS], vec state[STATE_WORDS]) {
    vec rows[4][4];
    UNROLLED for (size_t i = 0; i < 4; i++) {
        load_rows(lanes + VEC_BLOCKS * i, rows[i]);
    }
    UNROLLED for (int row = 0; row < 4; row++) {
        vec words[4] = {rows[0][row], rows[1][row], rows[2][row], rows[3][row]};
        transpose_words(words);
        UNROLLED for (int i = 0; i < 4; i++) {
            state[4 * row + i] = words[i];
        }
    }
}

/* Appends the keystream of 1 to LANES lanes, by the narrowest code that holds them. */
OUT_OF_LINE void run_lanes(struct group *group, struct lane *lanes, size_t count) {
    size_t width = VEC_BLOCKS;
    while (width < count) {
        width *= 2;
    }
    for (size_t i = count; i < width; i++) {
        lanes[i].counter_and_nonce = _mm_setzero_si128();
        lanes[i].key = zeros;
    }
    uint8_t *out = group->keystream + group->keystream_len;
    group->keystream_len += width * CHACHA_BLOCK;
    vec rows[2][4];
    if (width == VEC_BLOCKS) {
        load_rows(lanes, rows[0]);
        keystream_of_rows(rows, 1, out);
    } else if (width < VEC_WORDS) {
        load_rows(lanes, rows[0]);
        load_rows(lanes + VEC_BLOCKS, rows[1]);
        keystream_of_rows(rows, 2, out);
    } else {
        for (size_t set = 0; set < width / VEC_WORDS; set++) {
            load_set(lanes + set * VEC_WORDS, group->state + set * STATE_WORDS);
        }
        xor_pass(group, width / VEC_WORDS, zeros, out);
    }
}

/* Makes each job's Poly1305 key, and the keystream of each tail of at most `max_tail` bytes. */
INLINE void start_group(struct group *group, const struct aesni_job *jobs, size_t count,
                        size_t max_tail) {
    struct lane lanes[LANES];
    size_t filled = 0;
    group->keystream_len = 0;
    for (size_t i = 0; i < count; i++) {
        const struct aesni_job *job = &jobs[i];
        const size_t tail = tail_len(job) <= max_tail ? tail_len(job) : 0;
        const __m128i nonce = nonce_row(job);
        __m128i row = nonce;
        __m128i next = nonce | _mm_cvtsi32_si128((int)(1 + body_len(job) / CHACHA_BLOCK));
        group->mac_key[i] = group->keystream + group->keystream_len + filled * CHACHA_BLOCK;
        size_t left = (tail + CHACHA_BLOCK - 1) / CHACHA_BLOCK; /* after the key's block */
        do {
            lanes[filled].counter_and_nonce = row;
            lanes[filled].key = job->key;
            row = next;
            next = _mm_add_epi32(next, _mm_cvtsi32_si128(1));
            if (++filled == LANES) {
                run_lanes(group, lanes, LANES);
                filled = 0;
            }
        } while (left-- > 0);
    }
    if (filled) {
        run_lanes(group, lanes, filled);
    }
}

/* Not memset, whose start would cost a short message more than the stores do. */
INLINE void wipe_vectors(void *secret, size_t len) {
    for (size_t i = 0; i < len / VEC_BYTES; i += 4) {
        UNROLLED for (size_t j = 0; j < 4; j++) {
            ((volatile vec *)secret)[i + j] = vec_zero();
        }
    }
}

INLINE void wipe_group(struct group *group) {
    wipe_vectors(group->state, sizeof group->state);
    wipe_vectors(group->spills, sizeof group->spills);
    wipe_vectors(group->keystream, group->keystream_len);
}

/* Sets the state for the job's own passes, from block 1. */
INLINE void start_body(vec *state, const struct aesni_job *job) {
    vec_words counters = {0};
    UNROLLED for (int i = 0; i < VEC_WORDS; i++) {
        counters[i] = 1 + VEC_BLOCKS * (i % 4) + i / 4;
    }
    const uint8_t *key = job->key, *nonce = job->iv;
    UNROLLED for (size_t word = 0; word < STATE_WORDS; word++) {
        uint32_t value = 0;
        if (word < 4) {
            value = ((vec_words)constant_row())[word];
        } else if (word != COUNTER_WORD) {
            memcpy(&value, word < COUNTER_WORD ? key + 4 * (word - 4) : nonce + 4 * (word - 13), 4);
        }
        UNROLLED for (size_t set = 0; set < SETS; set++) {
            state[set * STATE_WORDS + word] = word == COUNTER_WORD
                                                  ? (vec)(counters + (uint32_t)(set * VEC_WORDS))
                                                  : vec_repeat32(value);
        }
    }
}

INLINE void xor_tail(const struct aesni_job *job, const uint8_t *keystream) {
    const uint8_t *in = job->in + body_len(job);
    uint8_t *out = job->out + body_len(job);
    const size_t len = tail_len(job);
    size_t at = 0;
    for (; at + VEC_BYTES <= len; at += VEC_BYTES) {
        vec_store(out + at, vec_load(in + at) ^ vec_load(keystream + at));
    }
    if (at < len) {
        const vec text = vec_load_part(in + at, len - at);
        vec_store_part(out + at, text ^ vec_load(keystream + at), len - at);
    }
}

/* Encrypts or decrypts a job whose tail has its keystream. */
INLINE void xor_message(struct group *group, const struct aesni_job *job, const uint8_t *mac_key) {
    if (body_len(job)) {
        start_body(group->state, job);
        for (size_t at = 0; at < body_len(job); at += PASS_BYTES) {
            xor_pass(group, SETS, job->in + at, job->out + at);
            UNROLLED for (size_t set = 0; set < SETS; set++) {
                vec *counters = &group->state[set * STATE_WORDS + COUNTER_WORD];
                *counters = vec_add32(*counters, vec_repeat32(LANES));
            }
        }
    }
    xor_tail(job, mac_key + CHACHA_BLOCK);
}

/* Defines a tier's kernels from its `run_group(group, jobs, count, encrypting)`. */
#define CHACHA_KERNELS(name)                                                                       \
    INLINE void run_jobs(struct aesni_job *jobs, size_t count, bool encrypting) {                  \
        struct group group;                                                                        \
        for (size_t done = 0; done < count; done += GROUP_JOBS) {                                  \
            const size_t left = count - done;                                                      \
            run_group(&group, jobs + done, left < GROUP_JOBS ? left : GROUP_JOBS, encrypting);     \
            wipe_group(&group);                                                                    \
        }                                                                                          \
    }                                                                                              \
    static void encrypt_jobs(struct aesni_job *jobs, size_t count) {                               \
        run_jobs(jobs, count, true);                                                               \
    }                                                                                              \
    static void decrypt_jobs(struct aesni_job *jobs, size_t count) {                               \
        run_jobs(jobs, count, false);                                                              \
    }                                                                                              \
    const struct chacha_kernels name = {encrypt_jobs, decrypt_jobs}

#endif
