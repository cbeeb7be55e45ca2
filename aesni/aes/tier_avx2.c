/* AES-NI and PCLMULQDQ in their three-operand encodings, which save register copies. */
#define TIER_KERNELS aes_kernels_avx2
#define VEC_BYTES 16
#include "aesni/aes/tier.h"
