/* Padding, HMAC (RFC 2104) and the scheduling of several messages at once. A hash is one long
 * dependency chain, so each of a few lanes carries its own message through the stages below. */
#include "aesni/sha/sha.h"

#include "aesni/vector/block.h"

#include <stdbool.h>
#include <string.h>

enum stage { WHOLE_BLOCKS, PADDING, OUTER_HASH };
enum { VECTOR = 16, BLOCK_VECTORS = SHA_BLOCK / VECTOR };
enum { LENGTH_FIELD = 8, PADDING_MARK = 0x80, INNER_PAD = 0x36, OUTER_PAD = 0x5c };

struct lane {
    const struct aesni_job *job;
    enum stage stage;
    size_t blocks; /* left in this stage */
    __m128i *last; /* room for two blocks, which stays put when the lane moves */
};

static struct sha_state initial_state(const struct sha_algorithm *algorithm) {
    struct sha_state state;
    memcpy(&state, algorithm->initial, sizeof state);
    return state;
}

/* Pads the `used` bytes at `tail`, which end a message of `total`, and makes them the input. It
 * writes whole vectors, because reading one that was written in pieces stalls. */
INLINE void pad(struct lane *lane, struct sha_stream *stream, const uint8_t *tail, size_t used,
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
    lane->blocks = used < SHA_BLOCK - LENGTH_FIELD ? 1 : 2;
    last[lane->blocks * BLOCK_VECTORS - 1] |=
        _mm_set_epi64x((long long)__builtin_bswap64(total * 8), 0);
    stream->data = (const uint8_t *)last;
}

INLINE void start_padding(struct lane *lane, struct sha_stream *stream) {
    const struct aesni_job *job = lane->job;
    lane->stage = PADDING;
    pad(lane, stream, stream->data, job->len % SHA_BLOCK, job->len + (job->key ? SHA_BLOCK : 0));
}

INLINE void start_job(const struct sha_algorithm *algorithm, struct lane *lane,
                      struct sha_stream *stream, const struct aesni_job *job) {
    const struct hmac_key *key = job->key;
    stream->state = key ? key->inner : initial_state(algorithm);
    stream->data = job->in;
    lane->job = job;
    lane->stage = WHOLE_BLOCKS;
    lane->blocks = job->len / SHA_BLOCK;
    if (!lane->blocks) {
        start_padding(lane, stream);
    }
}

/* False if there is no next stage: the job is then done, and its digest written. */
static bool start_next_stage(const struct sha_algorithm *algorithm, struct lane *lane,
                             struct sha_stream *stream) {
    if (lane->stage == WHOLE_BLOCKS) {
        start_padding(lane, stream);
        return true;
    }
    const struct hmac_key *key = lane->job->key;
    if (key && lane->stage == PADDING) {
        uint8_t *const inner = (uint8_t *)lane->last;
        algorithm->digest(&stream->state, inner);
        stream->state = key->outer;
        lane->stage = OUTER_HASH;
        pad(lane, stream, inner, algorithm->digest_len, SHA_BLOCK + algorithm->digest_len);
        return true;
    }
    algorithm->digest(&stream->state, lane->job->out);
    return false;
}

/* How many of the busy lanes to run now. A vector costs as much however few of its lanes are busy.
 */
static size_t width_for(size_t busy) {
    enum { WORTH_A_VECTOR = 11 };
    return busy >= SHA_VECTOR_LANES + WORTH_A_VECTOR ? busy
           : busy >= SHA_VECTOR_LANES                ? SHA_VECTOR_LANES
           : busy >= WORTH_A_VECTOR                  ? busy
           : busy >= SHA_STREAMS                     ? SHA_STREAMS
                                                     : busy;
}

void sha_run(const struct sha_algorithm *algorithm, size_t max_lanes, const struct aesni_job *jobs,
             size_t count) {
    _Alignas(SHA_BLOCK) __m128i last_blocks[SHA_MAX_LANES][2 * BLOCK_VECTORS];
    struct sha_stream streams[SHA_MAX_LANES];
    struct lane lanes[SHA_MAX_LANES];
    const size_t used = width_for(count < max_lanes ? count : max_lanes);
    size_t next = 0;
    for (; next < used; next++) {
        lanes[next].last = last_blocks[next];
        start_job(algorithm, &lanes[next], &streams[next], &jobs[next]);
    }
    for (size_t busy = used; busy > 0;) {
        const size_t width = width_for(busy);
        size_t blocks = SIZE_MAX;
        for (size_t i = 0; i < width; i++) {
            blocks = lanes[i].blocks < blocks ? lanes[i].blocks : blocks;
        }
        if (width > SHA_STREAMS) {
            algorithm->compress_vectors(streams, width, blocks);
        } else {
            algorithm->compress[width - 1](streams, blocks);
        }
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

static struct sha_state state_after_key(const struct sha_algorithm *algorithm,
                                        const uint8_t key[SHA_BLOCK], uint8_t pad_byte) {
    uint8_t block[SHA_BLOCK];
    for (size_t i = 0; i < SHA_BLOCK; i++) {
        block[i] = key[i] ^ pad_byte;
    }
    struct sha_stream stream = {initial_state(algorithm), block};
    algorithm->compress[0](&stream, 1);
    explicit_bzero(block, sizeof block);
    return stream.state;
}

void hmac_prepare(const struct sha_algorithm *algorithm, struct hmac_key *key,
                  const uint8_t *secret, size_t len) {
    uint8_t block[SHA_BLOCK] = {0};
    if (len > SHA_BLOCK) {
        const struct aesni_job shorten = {.in = secret, .len = len, .out = block};
        sha_run(algorithm, SHA_STREAMS, &shorten, 1);
    } else if (len > 0) {
        memcpy(block, secret, len);
    }
    key->inner = state_after_key(algorithm, block, INNER_PAD);
    key->outer = state_after_key(algorithm, block, OUTER_PAD);
    explicit_bzero(block, sizeof block);
}
