/* ML-KEM on SSE4.1: two Keccak states at once. */
#define TIER_KERNELS ml_kem_sse
#define VEC_BYTES 16
#include "aesni/ml_kem/tier.h"
