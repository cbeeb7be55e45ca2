/* SHA-1, SHA-256 and HMAC on the SHA extensions. All of it needs SHA-NI and SSE4.1. */
#ifndef AESNI_SHA_SHA_H
#define AESNI_SHA_SHA_H

#include "aesni/job.h"

#include <emmintrin.h>

enum { SHA_BLOCK = 64, SHA_STREAMS = 4 };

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

struct sha_algorithm {
    size_t digest_len;
    uint32_t initial[8];           /* a sha_state */
    sha_compress *const *compress; /* for 1 to SHA_STREAMS streams */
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

/* Like an aesni_kernel. A job's key is an hmac_key, or NULL for the plain hash. */
void sha_run(const struct sha_algorithm *algorithm, const struct aesni_job *jobs, size_t count);

#endif
