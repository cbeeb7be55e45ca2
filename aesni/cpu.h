/* What this x86-64 processor and its operating system let a program use. */
#ifndef AESNI_CPU_H
#define AESNI_CPU_H

#include <stdbool.h>

/* A feature that needs wide registers is set only if the operating system saves them. */
struct x86_features {
    bool aesni, pclmul, ssse3, sse41, avx, avx2, fma, bmi2, adx, sha, vaes, vpclmul;
    bool avx512; /* F, BW, DQ, VL, VBMI and VBMI2, as since Ice Lake and Zen 4 */
    bool ifma;   /* only with avx512 */
    bool zen4;   /* Zen 4 runs each 512-bit instruction in two 256-bit halves */
};

/* CPUID is slow, above all in a virtual machine: call this once and keep the answer. */
struct x86_features x86_detect(void);

#endif
