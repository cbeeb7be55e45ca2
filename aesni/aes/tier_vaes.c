/* VAES and VPCLMULQDQ on 256-bit registers. */
#define TIER_KERNELS aes_kernels_vaes
#define VEC_BYTES 32
#include "aesni/aes/tier.h"
