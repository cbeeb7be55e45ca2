/* ML-KEM on AVX2: four Keccak states at once, or sixteen in bit slices. */
#define TIER_KERNELS ml_kem_avx2
#define VEC_BYTES 32
#include "aesni/ml_kem/tier.h"
