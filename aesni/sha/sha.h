/* SHA-1, SHA-256 and HMAC. All of it needs SHA-NI and SSE4.1, and more lanes than SHA_STREAMS need
 * AVX-512 too. */
#ifndef AESNI_SHA_SHA_H
#define AESNI_SHA_SHA_H

#include "aesni/job.h"

#include <emmintrin.h>

enum { SHA_BLOCK = 64, SHA_STREAMS = 4, SHA_VECTOR_LANES = 16, SHA_MAX_LANES = 32 };

/* The chaining value, in the order that the algorithm's instructions want. */
struct sha_state {
    __m128i words[2];
};

/* A hash in progress, and its next block. */
struct sha_stream {
    struct sha_state state;
    const uint8_t *data;
};

_Static_assert(sizeof(struct sha_stream) == 48, "kernelgen/sha.py knows the layout");

/* Takes `blocks` blocks, at least one, from each stream, and advances it. */
typedef void sha_compress(struct sha_stream *streams, size_t blocks);

/* The same on AVX-512, for `count` streams, up to SHA_MAX_LANES. */
typedef void sha_compress_vectors(struct sha_stream *streams, size_t count, size_t blocks);
sha_compress_vectors sha1_compress_vectors, sha256_compress_vectors;

struct sha_algorithm {
    size_t digest_len;
    uint32_t initial[8];           /* a sha_state */
    sha_compress *const *compress; /* for 1 to SHA_STREAMS streams */
    sha_compress_vectors *compress_vectors;
    void (*digest)(const struct sha_state *state, uint8_t *out);
};

extern const struct sha_algorithm sha1_algorithm;
extern const struct sha_algorithm sha256_algorithm;

/* The states after the block of padded key. */
struct hmac_key {
    struct sha_state inner, outer;
};

void hmac_prepare(const struct sha_algorithm *algorithm, struct hmac_key *key,
                  const uint8_t *secret, size_t len);

/* Like an aesni_kernel. A job's key is an hmac_key, or NULL for the plain hash. `max_lanes` is
 * SHA_STREAMS, SHA_VECTOR_LANES or SHA_MAX_LANES. */
void sha_run(const struct sha_algorithm *algorithm, size_t max_lanes, const struct aesni_job *jobs,
             size_t count);

#endif
