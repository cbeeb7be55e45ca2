/* VAES and VPCLMULQDQ on 512-bit registers. */
#define TIER_KERNELS aes_kernels_avx512
#define VEC_BYTES 64
#include "aesni/aes/tier.h"
