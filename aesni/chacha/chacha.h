/* ChaCha20-Poly1305 (RFC 8439). A job's key is its 32 bytes, and its IV has 12. */
#ifndef AESNI_CHACHA_CHACHA_H
#define AESNI_CHACHA_CHACHA_H

#include "aesni/job.h"

enum { CHACHA_KEY_BYTES = 32 };

struct chacha_kernels {
    aesni_kernel *encrypt, *decrypt;
};

extern const struct chacha_kernels chacha_kernels_sse;
extern const struct chacha_kernels chacha_kernels_avx2; /* also needs BMI2 */
extern const struct chacha_kernels chacha_kernels_avx512;

#endif
