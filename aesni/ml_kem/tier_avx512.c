/* ML-KEM on AVX-512: eight Keccak states at once. */
#define TIER_KERNELS ml_kem_avx512
#define VEC_BYTES 64
#include "aesni/ml_kem/tier.h"
