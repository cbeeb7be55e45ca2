/* For ctypes: the Verilated cores, and the host's own instructions to compare with. */
#include <cipherbed/cipherbed.h>

#include "rtl/sim/simulator.h"

extern const rtl_model rtl_shallow_6_2, rtl_gf22_4_6_1, rtl_table_12_4;
CB_EXPORT const rtl_model *const bench_models[] = {&rtl_shallow_6_2, &rtl_gf22_4_6_1,
                                                   &rtl_table_12_4};

CB_EXPORT int host_has_instructions(void);

#ifdef __x86_64__
#include <immintrin.h>

CB_EXPORT void host_round(int decrypt, int last, void *state, const void *key);
CB_EXPORT void host_clmul(void *factors);

int host_has_instructions(void) {
    return __builtin_cpu_supports("aes") && __builtin_cpu_supports("pclmul");
}

__attribute__((target("aes"))) void host_round(int decrypt, int last, void *state,
                                               const void *key) {
    const __m128i s = _mm_loadu_si128(state), k = _mm_loadu_si128(key);
    if (decrypt) {
        _mm_storeu_si128(state, last ? _mm_aesdeclast_si128(s, k) : _mm_aesdec_si128(s, k));
    } else {
        _mm_storeu_si128(state, last ? _mm_aesenclast_si128(s, k) : _mm_aesenc_si128(s, k));
    }
}

__attribute__((target("pclmul"))) void host_clmul(void *factors) {
    const __m128i both = _mm_loadu_si128(factors);
    _mm_storeu_si128(factors, _mm_clmulepi64_si128(both, both, 0x10));
}
#else
int host_has_instructions(void) {
    return 0;
}
#endif
