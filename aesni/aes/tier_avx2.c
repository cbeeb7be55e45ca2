/* AES-NI and PCLMULQDQ in their three-operand encodings, which save register copies. */
#define TIER_KERNELS aes_kernels_avx2
#define VEC_BLOCKS 1
#include "aesni/aes/tier.h"
