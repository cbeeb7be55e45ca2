/* A queue of SHA-3 and SHAKE calls, and two ways to run them with every Keccak state busy.
 *
 * Calls of one shape run in step as a team, which is fastest. Among a team_*.h's functions:
 *   team_absorb        XORs `words` words from each from[i] + offset into the states
 *   team_squeeze       writes the first `words` words to each to[i], rounded up to 64 bytes at most
 * Other calls run as a relay: each state takes the next call when its own ends, whatever its shape.
 * So a lone job's matrix is sampled beside the hash of its key. */
#ifndef AESNI_ML_KEM_SPONGES_H
#define AESNI_ML_KEM_SPONGES_H

#include "aesni/ml_kem/keccak.h"
#include "aesni/ml_kem/sample.h"
#if VEC_BYTES == 64
#include "aesni/ml_kem/team_avx512.h"
#elif VEC_BYTES == 32
#include "aesni/ml_kem/team_avx2.h"
#endif

#include <cipherbed/backend.h>
#include <stdbool.h>

/* Rates in words, and the bits that end a message. */
enum { RATE_128 = 21, RATE_256 = 17, RATE_512 = 9, SHA3_END = 0x06, SHAKE_END = 0x1f };
enum { MAX_QUEUED = 160, UNTIL_SAMPLED = 0 };

struct shape {
    uint8_t rate, in_words;
    uint8_t out_words; /* at most the rate; or UNTIL_SAMPLED, if `out` is a union entry */
};

/* Every message of ML-KEM is whole words and then at most two bytes. */
struct sponge {
    const uint8_t *in;
    uint64_t last_word; /* those bytes, and then SHA3_END or SHAKE_END */
    void *out;          /* has room for a multiple of 64 bytes */
    struct shape shape;
};

struct sponges {
    size_t count;
    struct sponge queue[MAX_QUEUED];
    union {
        union states relay;
#if VEC_BYTES > 16
        struct team team;
#endif
    };
};

INLINE void enqueue(struct sponges *sponges, struct shape shape, const uint8_t *in,
                    uint64_t last_word, void *out) {
    sponges->queue[sponges->count++] = (struct sponge){in, last_word, out, shape};
}

/* ---- The relay ------------------------------------------------------------------------------- */

struct runner {
    const struct sponge *call; /* NULL if the state is idle */
    size_t absorbed, sampled;  /* words and coefficients */
};

INLINE void absorb_block(union states *states, size_t state, struct runner *runner) {
    const struct sponge *call = runner->call;
    const size_t rate = call->shape.rate, left = call->shape.in_words - runner->absorbed;
    const size_t words = left < rate ? left : rate;
    if (runner->absorbed == 0) {
        UNROLLED for (size_t i = 0; i < STATE_WORDS; i++) {
            states->word[i][state] = 0;
        }
    }
    for (size_t i = 0; i < words; i++) {
        uint64_t word;
        memcpy(&word, call->in + 8 * (runner->absorbed + i), 8);
        states->word[i][state] ^= word;
    }
    if (words < rate) {
        states->word[words][state] ^= call->last_word;
        states->word[rate - 1][state] ^= UINT64_C(1) << 63;
    }
    runner->absorbed += rate;
}

/* Returns whether the call has ended. */
INLINE bool squeeze_block(const union states *states, size_t state, struct runner *runner) {
    const struct sponge *call = runner->call;
    if (call->shape.out_words != UNTIL_SAMPLED) {
        for (size_t i = 0; i < call->shape.out_words; i++) {
            memcpy((uint8_t *)call->out + 8 * i, &states->word[i][state], 8);
        }
        return true;
    }
    uint64_t block[SQUEEZED_ROOM / 8];
    UNROLLED for (size_t i = 0; i < SQUEEZED_ROOM / 8; i++) {
        block[i] = states->word[i][state];
    }
    runner->sampled = sample_uniform(call->out, runner->sampled, (const uint8_t *)block);
    return runner->sampled >= COEFFICIENTS;
}

OUT_OF_LINE void run_relay(union states *states, const struct sponge *next, size_t count) {
    const struct sponge *const end = next + count;
    struct runner runners[STATES] = {0};
    clear_vectors(states->v, STATE_WORDS);
    while (count > 0) {
        for (size_t state = 0; state < STATES; state++) {
            struct runner *runner = &runners[state];
            if (!runner->call && next < end) {
                *runner = (struct runner){.call = next++};
            }
            if (runner->call && runner->absorbed <= runner->call->shape.in_words) {
                absorb_block(states, state, runner);
            }
        }
        permute(states);
        for (size_t state = 0; state < STATES; state++) {
            struct runner *runner = &runners[state];
            if (runner->call && runner->absorbed > runner->call->shape.in_words &&
                squeeze_block(states, state, runner)) {
                runner->call = NULL;
                count--;
            }
        }
    }
}

/* ---- Teams ----------------------------------------------------------------------------------- */

#if VEC_BYTES > 16
/* Three blocks fill an entry 99.2% of the time. The team goes on until all are full. */
INLINE void sample_entries(struct team *team, const struct sponge *calls, size_t count) {
    _Alignas(64) uint8_t blocks[TEAM][SQUEEZED_ROOM];
    uint8_t *to[TEAM];
    size_t sampled[TEAM] = {0};
    for (size_t i = 0; i < TEAM; i++) {
        to[i] = blocks[i];
    }
    for (size_t unfinished = count; unfinished > 0;) {
        team_permute(team);
        team_squeeze(team, to, RATE_128);
        for (size_t i = 0; i < count; i++) {
            if (sampled[i] < COEFFICIENTS) {
                sampled[i] = sample_uniform(calls[i].out, sampled[i], blocks[i]);
                unfinished -= sampled[i] >= COEFFICIENTS;
            }
        }
    }
}

/* Spare states repeat the first call. */
OUT_OF_LINE void run_team(struct team *team, const struct sponge *calls, size_t count) {
    const struct shape shape = calls->shape;
    const uint8_t *in[TEAM], *last_words[TEAM];
    uint8_t *out[TEAM];
    for (size_t i = 0; i < TEAM; i++) {
        const struct sponge *call = &calls[i < count ? i : 0];
        in[i] = call->in;
        last_words[i] = (const uint8_t *)&call->last_word;
        out[i] = call->out;
    }
    team_clear(team);
    size_t left = shape.in_words, offset = 0;
    for (; left >= shape.rate; left -= shape.rate, offset += 8 * (size_t)shape.rate) {
        team_absorb(team, 0, in, offset, shape.rate);
        team_permute(team);
    }
    team_absorb(team, 0, in, offset, left);
    team_absorb(team, left, last_words, 0, 1);
    team_flip_top_bit(team, shape.rate - 1);
    if (shape.out_words == UNTIL_SAMPLED) {
        sample_entries(team, calls, count);
    } else {
        team_permute(team);
        team_squeeze(team, out, shape.out_words);
    }
}
#endif

/* Runs the calls and empties the queue. None may need another's output. Teams are taken from the
 * front, and the relay gets all from the first that would be too small: queue long calls first. */
OUT_OF_LINE void run_sponges(struct sponges *sponges) {
    const struct sponge *next = sponges->queue;
    size_t left = sponges->count;
    sponges->count = 0;
#if VEC_BYTES > 16
    while (left >= SMALLEST_TEAM) {
        size_t alike = 1;
        while (alike < TEAM && alike < left &&
               memcmp(&next[alike].shape, &next->shape, sizeof next->shape) == 0) {
            alike++;
        }
        if (alike < SMALLEST_TEAM) {
            break;
        }
        run_team(&sponges->team, next, alike);
        next += alike;
        left -= alike;
    }
#endif
    if (left > 0) {
        run_relay(&sponges->relay, next, left);
    }
}

#endif
