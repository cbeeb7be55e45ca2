#include "aesni/cpu.h"

#include <cpuid.h>

struct cpuid_leaf {
    unsigned eax, ebx, ecx, edx;
};

/* All zeros for a leaf that the processor does not have. */
static struct cpuid_leaf cpuid(unsigned number) {
    struct cpuid_leaf leaf = {0, 0, 0, 0};
    (void)__get_cpuid_count(number, 0, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
    return leaf;
}

/* XGETBV faults unless CPUID reports OSXSAVE. */
static bool system_saves_ymm(void) {
    const unsigned xmm_and_ymm_state = 0x6;
    unsigned low = 0;
    unsigned high = 0;
    __asm__ __volatile__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return (low & xmm_and_ymm_state) == xmm_and_ymm_state;
}

struct x86_features x86_detect(void) {
    const struct cpuid_leaf basic = cpuid(1);
    const struct cpuid_leaf extended = cpuid(7);
    const bool avx = (basic.ecx & bit_AVX) && (basic.ecx & bit_OSXSAVE) && system_saves_ymm();
    return (struct x86_features){
        .aesni = basic.ecx & bit_AES,
        .pclmul = basic.ecx & bit_PCLMUL,
        .ssse3 = basic.ecx & bit_SSSE3,
        .sse41 = basic.ecx & bit_SSE4_1,
        .avx = avx,
        .avx2 = avx && (extended.ebx & bit_AVX2),
        .fma = avx && (basic.ecx & bit_FMA),
        .bmi2 = extended.ebx & bit_BMI2,
        .adx = extended.ebx & bit_ADX,
        .sha = extended.ebx & bit_SHA,
        .vaes = avx && (extended.ecx & bit_VAES),
        .vpclmul = avx && (extended.ecx & bit_VPCLMULQDQ),
    };
}
