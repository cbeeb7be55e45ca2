/* AES-NI and PCLMULQDQ in their SSE encodings, as on Westmere. */
#define TIER_KERNELS aes_kernels_sse
#define VEC_BLOCKS 1
#include "aesni/aes/tier.h"
