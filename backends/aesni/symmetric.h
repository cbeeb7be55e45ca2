/* Maps the ABI's symmetric operations onto the kernels in aesni/. */
#ifndef BACKENDS_AESNI_SYMMETRIC_H
#define BACKENDS_AESNI_SYMMETRIC_H

#include "aesni/isa.h"

#include <cipherbed/backend.h>

struct aesni_symmetric {
    const struct aes_kernels *aes;
    enum ghash_reduction reduction;
    size_t cbc_lanes, sha1_lanes, sha256_lanes; /* at most */
};

/* `lanes` is 16 or 32, or 0 for what suits the CPU. Only the AVX-512 tier has that choice. */
struct aesni_symmetric aesni_symmetric_choose(enum x86_tier tier, const struct x86_features *cpu,
                                              enum ghash_reduction reduction, size_t lanes);
cb_status aesni_symmetric_prepare(const struct aesni_symmetric *self, cb_op op, cb_bytes secret,
                                  void **key, cb_error *error);
void aesni_symmetric_free(cb_op op, void *key);
void aesni_symmetric_run(const struct aesni_symmetric *self, cb_work *work);

#endif
