/* What this x86-64 processor and its operating system let a program use. */
#ifndef AESNI_CPU_H
#define AESNI_CPU_H

#include <stdbool.h>

/* A feature that needs 256-bit registers is set only if the operating system saves them. */
struct x86_features {
    bool aesni, pclmul, ssse3, sse41, avx, avx2, fma, bmi2, adx, sha, vaes, vpclmul;
};

/* CPUID is slow, above all in a virtual machine: call this once and keep the answer. */
struct x86_features x86_detect(void);

#endif
