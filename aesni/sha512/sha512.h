/* SHA-384, SHA-512 (FIPS 180-4) and their HMACs. They need SSE4.1, and no SHA extensions. */
#ifndef AESNI_SHA512_SHA512_H
#define AESNI_SHA512_SHA512_H

#include "aesni/cpu.h"
#include "aesni/job.h"

enum { SHA512_BLOCK = 128, SHA512_STATE_WORDS = 8, SHA512_MAX_LANES = 16 };

struct sha512_state {
    uint64_t words[SHA512_STATE_WORDS];
};

/* The states after the block of padded key. */
struct sha512_hmac_key {
    struct sha512_state inner, outer;
};

/* One of the two hashes, on the kernels that a CPU uses. */
struct sha512_algorithm;
const struct sha512_algorithm *sha384_choose(const struct x86_features *cpu);
const struct sha512_algorithm *sha512_choose(const struct x86_features *cpu);

void sha512_hmac_prepare(const struct sha512_algorithm *algorithm, struct sha512_hmac_key *key,
                         const uint8_t *secret, size_t len);

/* Like an aesni_kernel. A job's key is a sha512_hmac_key, or NULL for the plain hash. */
void sha512_run(const struct sha512_algorithm *algorithm, const struct aesni_job *jobs,
                size_t count);

#endif
