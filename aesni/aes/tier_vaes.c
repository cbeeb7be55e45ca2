/* VAES and VPCLMULQDQ on 256-bit registers. */
#define TIER_KERNELS aes_kernels_vaes
#define VEC_BLOCKS 2
#include "aesni/aes/tier.h"
