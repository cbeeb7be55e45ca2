/* The lanes of SHA-1 and SHA-256. */
#include "aesni/sha/sha.h"

enum { BLOCK = SHA_BLOCK, MAX_LANES = SHA_MAX_LANES };
typedef struct sha_algorithm hash_algorithm;
typedef struct sha_state hash_state;
typedef struct sha_stream hash_stream;
typedef struct hmac_key hash_key;

#include "aesni/sha/lanes.h"

/* A vector costs as much however few of its lanes are busy. */
static size_t width_for(const hash_algorithm *algorithm, size_t busy) {
    (void)algorithm;
    enum { WORTH_A_VECTOR = 11 };
    return busy >= SHA_VECTOR_LANES + WORTH_A_VECTOR ? busy
           : busy >= SHA_VECTOR_LANES                ? SHA_VECTOR_LANES
           : busy >= WORTH_A_VECTOR                  ? busy
           : busy >= SHA_STREAMS                     ? SHA_STREAMS
                                                     : busy;
}

INLINE void compress(const hash_algorithm *algorithm, hash_stream *streams, size_t width,
                     size_t blocks) {
    if (width > SHA_STREAMS) {
        algorithm->compress_vectors(streams, width, blocks);
    } else {
        algorithm->compress[width - 1](streams, blocks);
    }
}

void sha_run(const struct sha_algorithm *algorithm, size_t max_lanes, const struct aesni_job *jobs,
             size_t count) {
    run_lanes(algorithm, max_lanes, jobs, count);
}

void hmac_prepare(const struct sha_algorithm *algorithm, struct hmac_key *key,
                  const uint8_t *secret, size_t len) {
    prepare_key(algorithm, key, secret, len);
}
