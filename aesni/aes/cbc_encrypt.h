/* Multi-buffer CBC encryption. A message is one long dependency chain, so the AES units are filled
 * with other messages: each has a lane, which is one block of one vector, and its own round keys.
 * All lanes run until the shortest message ends, and the next job takes its place. */
#ifndef AESNI_AES_CBC_ENCRYPT_H
#define AESNI_AES_CBC_ENCRYPT_H

#include "aesni/aes/rounds.h"

/* Long messages tend to lie a multiple of 4 KiB apart. In step, their lanes would all want the same
 * set of an 8-way cache, so they start a few at a time. */
enum { CBC_LANES = GROUP_BLOCKS, STAGGER_LANES = 4, STAGGER_BYTES = 128, LONG_MESSAGE = 2048 };

/* Lanes below `busy` hold a message. */
struct cbc_lanes {
    _Alignas(32) __m128i round_keys[AES_MAX_ROUNDS + 1][CBC_LANES];
    _Alignas(32) __m128i chain[CBC_LANES];
    struct cursor at[CBC_LANES];
    const struct aes_key *key[CBC_LANES];
    size_t rounds;
    size_t busy;
};

/* The last round adds the next block and the first round key as well, so that the chain holds
 * nothing but AES instructions. A second last round, off the chain, gives the ciphertext. */
static void cbc_encrypt_alone(const struct aes_key *key, __m128i chain, struct cursor at) {
    if (!at.left) {
        return;
    }
    const struct schedule keys = schedule_of(key);
    const vec first_key = first_round_key(keys);
    const vec last_key = last_round_key(keys);
    vec state = vec_from_block(chain ^ block_load(at.in)) ^ first_key;
    for (;; advance(&at, AES_BLOCK)) {
        aes_middle_rounds(ENCRYPT, &state, 1, keys);
        const __m128i ciphertext = vec_first(vec_aesenclast(state, last_key));
        block_store(at.out, ciphertext);
        if (at.left == AES_BLOCK) {
            return;
        }
        const vec next = vec_from_block(block_load(at.in + AES_BLOCK));
        state = vec_aesenclast(state, next ^ first_key ^ last_key);
    }
}

INLINE void cbc_round(vec *state, int count, const __m128i *round_keys) {
    UNROLLED for (int i = 0; i < count; i++) {
        state[i] = vec_aesenc(state[i], vec_load(round_keys + i * VEC_BLOCKS));
        PIN(state[i]);
    }
}

/* Encrypts `len` bytes in each lane of `count` vectors. */
INLINE void cbc_encrypt_vectors(int count, struct cbc_lanes *lanes, size_t len) {
    const size_t rounds = lanes->rounds;
    vec state[GROUP_VECS];
    UNROLLED for (int i = 0; i < count; i++) {
        state[i] = vec_load(lanes->chain + i * VEC_BLOCKS);
    }
    for (size_t offset = 0; offset < len; offset += AES_BLOCK) {
        UNROLLED for (int i = 0; i < count; i++) {
            const struct cursor *at = lanes->at + i * VEC_BLOCKS;
            vec input =
                vec_join(block_load(at[0].in + offset), block_load(at[VEC_BLOCKS - 1].in + offset));
            input ^= vec_load(lanes->round_keys[0] + i * VEC_BLOCKS);
            PIN(input);
            state[i] ^= input;
        }
        UNROLLED for (int round = 1; round < AES_MIN_ROUNDS; round++) {
            cbc_round(state, count, lanes->round_keys[round]);
        }
        for (size_t round = AES_MIN_ROUNDS; round < rounds; round += 2) {
            cbc_round(state, count, lanes->round_keys[round]);
            cbc_round(state, count, lanes->round_keys[round + 1]);
        }
        UNROLLED for (int i = 0; i < count; i++) {
            const struct cursor *at = lanes->at + i * VEC_BLOCKS;
            state[i] =
                vec_aesenclast(state[i], vec_load(lanes->round_keys[rounds] + i * VEC_BLOCKS));
            block_store(at[0].out + offset, vec_first(state[i]));
            if (VEC_BLOCKS == 2) {
                block_store(at[1].out + offset, vec_last(state[i]));
            }
        }
    }
    UNROLLED for (int i = 0; i < count; i++) {
        vec_store(lanes->chain + i * VEC_BLOCKS, state[i]);
    }
}

static void cbc_set_lane(struct cbc_lanes *lanes, size_t lane, const struct aes_key *key,
                         __m128i chain, struct cursor at) {
    if (lanes->key[lane] != key) {
        lanes->key[lane] = key;
        for (size_t round = 0; round <= key->rounds; round++) {
            lanes->round_keys[round][lane] = key->round_keys[round];
        }
    }
    lanes->chain[lane] = chain;
    lanes->at[lane] = at;
}

static void cbc_copy_lane(struct cbc_lanes *lanes, size_t to, size_t from) {
    cbc_set_lane(lanes, to, lanes->key[from], lanes->chain[from], lanes->at[from]);
}

/* Runs the busy lanes for `len` bytes, or until one of them ends. */
static void cbc_run_lanes(struct cbc_lanes *lanes, size_t len) {
    for (size_t lane = 0; lane < lanes->busy; lane++) {
        len = lanes->at[lane].left < len ? lanes->at[lane].left : len;
    }
    size_t vectors = 2;
    while (vectors * VEC_BLOCKS < lanes->busy) {
        vectors += 2;
    }
    /* A spare lane repeats the first: it reads the same block, then writes the same result. */
    for (size_t lane = lanes->busy; lane < vectors * VEC_BLOCKS; lane++) {
        cbc_copy_lane(lanes, lane, 0);
    }
    if (vectors == 2) {
        cbc_encrypt_vectors(2, lanes, len);
    } else if (vectors == 4) {
        cbc_encrypt_vectors(4, lanes, len);
    } else if (vectors == 6) {
        cbc_encrypt_vectors(6, lanes, len);
    } else {
        cbc_encrypt_vectors(GROUP_VECS, lanes, len);
    }
    for (size_t lane = 0; lane < lanes->busy; lane++) {
        advance(&lanes->at[lane], len);
    }
}

/* Opens `width` lanes, and gives each idle one the next job or, when there are no more, the last
 * lane's. Returns the first job that is still waiting. */
static const struct aesni_job *cbc_fill_lanes(struct cbc_lanes *lanes, size_t width,
                                              const struct aesni_job *next,
                                              const struct aesni_job *end) {
    while (lanes->busy < width) {
        lanes->at[lanes->busy++].left = 0;
    }
    for (size_t lane = 0; lane < lanes->busy;) {
        if (lanes->at[lane].left) {
            lane++;
        } else if (next < end) {
            cbc_set_lane(lanes, lane, next->key, block_load(next->iv), cursor_of(next));
            next++;
        } else {
            const size_t last = --lanes->busy;
            if (lanes->at[last].left) {
                cbc_copy_lane(lanes, lane, last);
            }
        }
    }
    return next;
}

static void cbc_encrypt(struct aesni_job *jobs, size_t count) {
    if (count <= 1) {
        if (count) {
            cbc_encrypt_alone(jobs->key, block_load(jobs->iv), cursor_of(jobs));
        }
        return;
    }
    struct cbc_lanes lanes;
    memset((void *)lanes.key, 0, sizeof lanes.key);
    lanes.rounds = ((const struct aes_key *)jobs->key)->rounds;
    lanes.busy = 0;

    const struct aesni_job *const end = jobs + count;
    size_t width = jobs->len >= LONG_MESSAGE ? STAGGER_LANES : CBC_LANES;
    const struct aesni_job *next = cbc_fill_lanes(&lanes, width, jobs, end);
    while (lanes.busy > 1) {
        cbc_run_lanes(&lanes, width < CBC_LANES ? STAGGER_BYTES : SIZE_MAX);
        width += width < CBC_LANES ? STAGGER_LANES : 0;
        next = cbc_fill_lanes(&lanes, width, next, end);
    }
    if (lanes.busy) {
        cbc_encrypt_alone(lanes.key[0], lanes.chain[0], lanes.at[0]);
    }
    explicit_bzero(lanes.round_keys, (lanes.rounds + 1) * sizeof lanes.round_keys[0]);
}

#endif
