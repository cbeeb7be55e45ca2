/* Padding, HMAC (RFC 2104) and the scheduling of several messages at once. A hash is one long
 * dependency chain, so each of a few lanes carries its own message through the stages below.
 *
 * This is written once for both sizes of block. A source first defines BLOCK, MAX_LANES, and the
 * types hash_algorithm, hash_state, hash_stream and hash_key, which are shaped like sha.h's. */
#ifndef AESNI_SHA_LANES_H
#define AESNI_SHA_LANES_H

#include "aesni/job.h"
#include "aesni/vector/block.h"

#include <stdbool.h>
#include <string.h>

/* The source defines these too. The first says how many of the busy lanes to run now. */
static size_t width_for(const hash_algorithm *algorithm, size_t busy);
static void compress(const hash_algorithm *algorithm, hash_stream *streams, size_t width,
                     size_t blocks);

enum stage { WHOLE_BLOCKS, PADDING, OUTER_HASH };
enum { VECTOR = 16, BLOCK_VECTORS = BLOCK / VECTOR };
enum { LENGTH_FIELD = BLOCK / 8, PADDING_MARK = 0x80, INNER_PAD = 0x36, OUTER_PAD = 0x5c };

struct lane {
    const struct aesni_job *job;
    enum stage stage;
    size_t blocks; /* left in this stage */
    __m128i *last; /* room for two blocks, which stays put when the lane moves */
};

static hash_state initial_state(const hash_algorithm *algorithm) {
    hash_state state;
    memcpy(&state, algorithm->initial, sizeof state);
    return state;
}

/* Pads the `used` bytes at `tail`, which end a message of `total`, and makes them the input. It
 * writes whole vectors, because reading one that was written in pieces stalls. */
INLINE void pad(struct lane *lane, hash_stream *stream, const uint8_t *tail, size_t used,
                uint64_t total) {
    static const uint8_t sliding_mark[2 * VECTOR] = {[VECTOR] = PADDING_MARK};
    __m128i *const last = lane->last;
    const size_t whole = used / VECTOR, rest = used % VECTOR;
    __m128i marked = block_load(sliding_mark + VECTOR - rest);
    if (rest) {
        marked |= block_load_start(tail + whole * VECTOR, rest);
    }
    UNROLLED for (size_t i = 0; i < 2 * BLOCK_VECTORS; i++) {
        last[i] =
            i < BLOCK_VECTORS && i < whole ? block_load(tail + i * VECTOR) : _mm_setzero_si128();
    }
    last[whole] = marked;
    lane->blocks = used < BLOCK - LENGTH_FIELD ? 1 : 2;
    last[lane->blocks * BLOCK_VECTORS - 1] |=
        _mm_set_epi64x((long long)__builtin_bswap64(total * 8), 0);
    stream->data = (const uint8_t *)last;
}

INLINE void start_padding(struct lane *lane, hash_stream *stream) {
    const struct aesni_job *job = lane->job;
    lane->stage = PADDING;
    pad(lane, stream, stream->data, job->len % BLOCK, job->len + (job->key ? BLOCK : 0));
}

INLINE void start_job(const hash_algorithm *algorithm, struct lane *lane, hash_stream *stream,
                      const struct aesni_job *job) {
    const hash_key *key = job->key;
    stream->state = key ? key->inner : initial_state(algorithm);
    stream->data = job->in;
    lane->job = job;
    lane->stage = WHOLE_BLOCKS;
    lane->blocks = job->len / BLOCK;
    if (!lane->blocks) {
        start_padding(lane, stream);
    }
}

/* False if there is no next stage: the job is then done, and its digest written. */
static bool start_next_stage(const hash_algorithm *algorithm, struct lane *lane,
                             hash_stream *stream) {
    if (lane->stage == WHOLE_BLOCKS) {
        start_padding(lane, stream);
        return true;
    }
    const hash_key *key = lane->job->key;
    if (key && lane->stage == PADDING) {
        uint8_t *const inner = (uint8_t *)lane->last;
        algorithm->digest(&stream->state, inner);
        stream->state = key->outer;
        lane->stage = OUTER_HASH;
        pad(lane, stream, inner, algorithm->digest_len, BLOCK + algorithm->digest_len);
        return true;
    }
    algorithm->digest(&stream->state, lane->job->out);
    return false;
}

static void run_lanes(const hash_algorithm *algorithm, size_t max_lanes,
                      const struct aesni_job *jobs, size_t count) {
    _Alignas(BLOCK) __m128i last_blocks[MAX_LANES][2 * BLOCK_VECTORS];
    hash_stream streams[MAX_LANES];
    struct lane lanes[MAX_LANES];
    const size_t used = width_for(algorithm, count < max_lanes ? count : max_lanes);
    size_t next = 0;
    for (; next < used; next++) {
        lanes[next].last = last_blocks[next];
        start_job(algorithm, &lanes[next], &streams[next], &jobs[next]);
    }
    for (size_t busy = used; busy > 0;) {
        const size_t width = width_for(algorithm, busy);
        size_t blocks = SIZE_MAX;
        for (size_t i = 0; i < width; i++) {
            blocks = lanes[i].blocks < blocks ? lanes[i].blocks : blocks;
        }
        compress(algorithm, streams, width, blocks);
        for (size_t i = width; i-- > 0;) {
            lanes[i].blocks -= blocks;
            if (lanes[i].blocks || start_next_stage(algorithm, &lanes[i], &streams[i])) {
                continue;
            }
            if (next < count) {
                start_job(algorithm, &lanes[i], &streams[i], &jobs[next++]);
            } else {
                busy--;
                lanes[i] = lanes[busy];
                streams[i] = streams[busy];
            }
        }
    }
    explicit_bzero(last_blocks, used * sizeof last_blocks[0]);
}

static hash_state state_after_key(const hash_algorithm *algorithm, const uint8_t key[BLOCK],
                                  uint8_t pad_byte) {
    uint8_t block[BLOCK];
    for (size_t i = 0; i < BLOCK; i++) {
        block[i] = key[i] ^ pad_byte;
    }
    hash_stream stream = {initial_state(algorithm), block};
    compress(algorithm, &stream, 1, 1);
    explicit_bzero(block, sizeof block);
    return stream.state;
}

static void prepare_key(const hash_algorithm *algorithm, hash_key *key, const uint8_t *secret,
                        size_t len) {
    uint8_t block[BLOCK] = {0};
    if (len > BLOCK) {
        const struct aesni_job shorten = {.in = secret, .len = len, .out = block};
        run_lanes(algorithm, 1, &shorten, 1);
    } else if (len > 0) {
        memcpy(block, secret, len);
    }
    key->inner = state_after_key(algorithm, block, INNER_PAD);
    key->outer = state_after_key(algorithm, block, OUTER_PAD);
    explicit_bzero(block, sizeof block);
}

#endif
