/* The instruction-set tiers. Each includes those before it. The SHA extensions belong to none:
 * they are used on any tier if the processor has them. */
#ifndef AESNI_ISA_H
#define AESNI_ISA_H

#include "aesni/aes/aes.h"
#include "aesni/cpu.h"

enum x86_tier { X86_SSE, X86_AVX2, X86_VAES, X86_AVX512, X86_TIER_COUNT };

const char *x86_tier_name(enum x86_tier tier);

/* The name of a feature that the tier needs and `cpu` lacks, or NULL if it can run. */
const char *x86_tier_lacks(enum x86_tier tier, const struct x86_features *cpu);

/* `cpu` without the features of higher tiers. */
struct x86_features x86_tier_limit(enum x86_tier tier, struct x86_features cpu);

const struct aes_kernels *x86_tier_aes(enum x86_tier tier);

#endif
