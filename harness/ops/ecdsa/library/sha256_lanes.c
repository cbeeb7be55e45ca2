/* The nonces' hashes on aesni's kernels, which take a fifth of the time. */
#include "aesni/cpu.h"
#include "aesni/sha/sha.h"
#include "harness/ops/ecdsa/library/nonce.h"

static void hash_together(uint8_t *const *messages, size_t len, uint8_t *const *digests,
                          size_t count) {
    struct aesni_job jobs[MOST_AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        jobs[i].key = NULL;
        jobs[i].in = messages[i];
        jobs[i].out = digests[i];
        jobs[i].len = len;
    }
    sha_run(&sha256_algorithm, SHA_STREAMS, jobs, count);
}

sha256_batch *sha256_on_lanes(void) {
    const struct x86_features cpu = x86_detect();
    return cpu.sha && cpu.sse41 ? hash_together : NULL;
}
