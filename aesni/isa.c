#include "aesni/isa.h"

static const struct {
    const char *name;
    const struct aes_kernels *aes;
} tiers[X86_TIER_COUNT] = {
    [X86_SSE] = {"sse", &aes_kernels_sse},
    [X86_AVX2] = {"avx2", &aes_kernels_avx2},
    [X86_VAES] = {"vaes", &aes_kernels_vaes},
    [X86_AVX512] = {"avx512", &aes_kernels_avx512},
};

const char *x86_tier_name(enum x86_tier tier) {
    return tiers[tier].name;
}

const struct aes_kernels *x86_tier_aes(enum x86_tier tier) {
    return tiers[tier].aes;
}

const char *x86_tier_lacks(enum x86_tier tier, const struct x86_features *cpu) {
    const struct {
        const char *name;
        enum x86_tier needed_from;
        bool present;
    } features[] = {
        {"AES-NI", X86_SSE, cpu->aesni},        {"PCLMULQDQ", X86_SSE, cpu->pclmul},
        {"SSSE3", X86_SSE, cpu->ssse3},         {"SSE4.1", X86_SSE, cpu->sse41},
        {"AVX2", X86_AVX2, cpu->avx2},          {"VAES", X86_VAES, cpu->vaes},
        {"VPCLMULQDQ", X86_VAES, cpu->vpclmul}, {"AVX-512", X86_AVX512, cpu->avx512},
        {"IFMA", X86_AVX512, cpu->ifma},
    };
    for (size_t i = 0; i < sizeof features / sizeof features[0]; i++) {
        if (tier >= features[i].needed_from && !features[i].present) {
            return features[i].name;
        }
    }
    return NULL;
}

struct x86_features x86_tier_limit(enum x86_tier tier, struct x86_features cpu) {
    if (tier < X86_AVX512) {
        cpu.avx512 = cpu.ifma = false;
    }
    if (tier < X86_VAES) {
        cpu.vaes = cpu.vpclmul = false;
    }
    if (tier < X86_AVX2) {
        cpu.avx = cpu.avx2 = cpu.fma = cpu.bmi2 = cpu.adx = false;
    }
    return cpu;
}
