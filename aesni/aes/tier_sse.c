/* AES-NI and PCLMULQDQ in their SSE encodings, as on Westmere. */
#define TIER_KERNELS aes_kernels_sse
#define VEC_BYTES 16
#include "aesni/aes/tier.h"
