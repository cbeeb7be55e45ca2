/* ML-KEM-768 (FIPS 203), with the randomness as an input. */
#ifndef AESNI_ML_KEM_ML_KEM_H
#define AESNI_ML_KEM_ML_KEM_H

#include "aesni/job.h"

enum { ML_KEM_MAX_JOBS = 16 };

/* Runs 1 to ML_KEM_MAX_JOBS jobs. Bit i of the result says that job i's key failed its check; its
 * output is then meaningless. No branch or address depends on a secret. */
typedef uint32_t ml_kem_kernel(const struct aesni_job *jobs, size_t count);

struct ml_kem_kernels {
    ml_kem_kernel *keygen; /* d, z to ek, dk */
    ml_kem_kernel *encaps; /* ek, m to c, K */
    ml_kem_kernel *decaps; /* dk, c to K */
};

extern const struct ml_kem_kernels ml_kem_sse, ml_kem_avx2, ml_kem_avx512;

#endif
