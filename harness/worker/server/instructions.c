#include "harness/worker/server/instructions.h"

#if defined(__x86_64__)
#include <cpuid.h>

#include "harness/util/time.h"
#include "harness/worker/server/core_clock.h"

#define LOOPS 4096
#define ATTEMPTS 24
#define FMA_ATTEMPTS 768 /* Zen 3 holds its FMA units back for their first few milliseconds */

/* Runs `text` twelve times a loop, with \r as the register that it writes: twelve registers to
 * find the throughput, and one to find the latency. Registers 12 to 15 are for other operands. */
#define TWELVE "0,1,2,3,4,5,6,7,8,9,10,11"
#define ONE "1,1,1,1,1,1,1,1,1,1,1,1"
#define COPIES 12
#define LOOP(name, registers, text)                                                                \
    static void name(void) {                                                                       \
        unsigned loops = LOOPS;                                                                    \
        __asm__ __volatile__(".irp r," TWELVE ",12,13,14,15\n pxor %%xmm\\r, %%xmm\\r\n.endr\n"    \
                             ".p2align 6\n1:\n.irp r," registers "\n" text "\n.endr\n"             \
                             "dec %0\n jnz 1b"                                                     \
                             : "+c"(loops)                                                         \
                             :                                                                     \
                             : "cc", "rax", "rdx", "r8", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4",   \
                               "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12",  \
                               "xmm13", "xmm14", "xmm15");                                         \
    }
#define LOOPS_OF(name, text) LOOP(name##_apart, TWELVE, text) LOOP(name##_chained, ONE, text)

LOOPS_OF(aes, "aesenc %%xmm15, %%xmm\\r")
LOOPS_OF(vaes, "vaesenc %%ymm15, %%ymm\\r, %%ymm\\r")
LOOPS_OF(zaes, "vaesenc %%zmm15, %%zmm\\r, %%zmm\\r")
LOOPS_OF(clmul, "pclmulqdq $0, %%xmm15, %%xmm\\r")
LOOPS_OF(vclmul, "vpclmulqdq $0, %%ymm15, %%ymm\\r, %%ymm\\r")
LOOPS_OF(zclmul, "vpclmulqdq $0, %%zmm15, %%zmm\\r, %%zmm\\r")
LOOPS_OF(rotate, "vprold $5, %%zmm\\r, %%zmm\\r")
LOOPS_OF(logic, "vpternlogd $0x96, %%zmm15, %%zmm14, %%zmm\\r")
LOOPS_OF(add, "vpaddd %%zmm15, %%zmm\\r, %%zmm\\r")
LOOPS_OF(sha1, "sha1rnds4 $0, %%xmm15, %%xmm\\r")
LOOPS_OF(fma, "vfmadd231pd %%ymm15, %%ymm14, %%ymm\\r")
LOOPS_OF(zfma, "vfmadd231pd %%zmm15, %%zmm14, %%zmm\\r")
LOOPS_OF(ifma, "vpmadd52luq %%zmm15, %%zmm14, %%zmm\\r")
LOOP(sha256_apart, "1,2,3,4,5,6,7,8,9,10,11,12", "sha256rnds2 %%xmm15, %%xmm\\r") /* reads xmm0 */
LOOP(sha256_chained, ONE, "sha256rnds2 %%xmm15, %%xmm\\r")
LOOP(mulx_apart, TWELVE, "mulx %%rdx, %%rax, %%r8")
LOOP(mulx_chained, ONE, "mulx %%rdx, %%rax, %%rdx")

/* AES and carry-less instructions compete for ports, so GCM is timed as a blend: a block's rounds
 * and Karatsuba's three products, evenly mixed, with no instruction waiting for another. */
#define ROUNDS(count, aes) ".rept " #count "\n" aes "\n.endr\n"
#define GCM(a, b, c, aes, clmul)                                                                   \
    ROUNDS(a, aes) clmul "\n" ROUNDS(b, aes) clmul "\n" ROUNDS(c, aes) clmul
#define GCM_LOOPS(name, width)                                                                     \
    LOOP(name##128, "0", GCM(3, 3, 4, GCM_AES(width), GCM_CLMUL(width)))                           \
    LOOP(name##192, "0", GCM(4, 4, 4, GCM_AES(width), GCM_CLMUL(width)))                           \
    LOOP(name##256, "0", GCM(4, 5, 5, GCM_AES(width), GCM_CLMUL(width)))
#define GCM_AES(width) "vaesenc %%" width "15, %%" width "14, %%" width "0"
#define GCM_CLMUL(width) "vpclmulqdq $0, %%" width "15, %%" width "14, %%" width "1"
GCM_LOOPS(gcm, "xmm")
GCM_LOOPS(vgcm, "ymm")
GCM_LOOPS(zgcm, "zmm")

struct probe {
    const char *name;
    bool present;
    unsigned copies, attempts; /* to find the throughput */
    void (*apart)(void), (*chained)(void);
};

/* The best attempt is the one that no neighbour disturbed. */
static uint64_t millicycles(void (*loop)(void), unsigned copies, unsigned attempts,
                            bool *disturbed) {
    const bool has_avx = __builtin_cpu_supports("avx");
    struct core_clock_span span;
    core_clock_begin(&span, false);
    uint64_t shortest = UINT64_MAX;
    for (unsigned i = 0; i < attempts; i++) {
        if (has_avx) {
            __asm__ __volatile__("vzeroupper"); /* or the loop's SSE opening would stall */
        }
        const uint64_t start = now_ns();
        loop();
        const uint64_t elapsed = now_ns() - start;
        shortest = elapsed < shortest ? elapsed : shortest;
    }
    if (has_avx) {
        __asm__ __volatile__("vzeroupper");
    }
    const double hz = core_clock_end(&span);
    *disturbed |= span.issue_width == 0;
    return (uint64_t)((double)shortest * hz * 1e-6 / ((double)LOOPS * copies));
}

void time_instructions(struct arena *arena, struct instruction_costs *costs) {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx);
    const bool avx = __builtin_cpu_supports("avx"), avx2 = __builtin_cpu_supports("avx2");
    const bool aes = __builtin_cpu_supports("aes"), clmul = __builtin_cpu_supports("pclmul");
    const bool fma = avx2 && __builtin_cpu_supports("fma"), sha = ebx & bit_SHA;
    const bool vaes = avx2 && (ecx & bit_VAES), vclmul = avx2 && (ecx & bit_VPCLMULQDQ);
    const bool avx512 = __builtin_cpu_supports("avx512f"), ifma = avx512 && (ebx & bit_AVX512IFMA);
    const bool zgcm = avx512 && vaes && vclmul;
    const struct probe probes[] = {
        {"aesenc xmm", aes, COPIES, ATTEMPTS, aes_apart, aes_chained},
        {"aesenc ymm", vaes, COPIES, ATTEMPTS, vaes_apart, vaes_chained},
        {"aesenc zmm", avx512 && vaes, COPIES, ATTEMPTS, zaes_apart, zaes_chained},
        {"pclmulqdq xmm", clmul, COPIES, ATTEMPTS, clmul_apart, clmul_chained},
        {"pclmulqdq ymm", vclmul, COPIES, ATTEMPTS, vclmul_apart, vclmul_chained},
        {"pclmulqdq zmm", avx512 && vclmul, COPIES, ATTEMPTS, zclmul_apart, zclmul_chained},
        {"gcm-128 blend xmm", avx && aes && clmul, 1, ATTEMPTS, gcm128, NULL},
        {"gcm-192 blend xmm", avx && aes && clmul, 1, ATTEMPTS, gcm192, NULL},
        {"gcm-256 blend xmm", avx && aes && clmul, 1, ATTEMPTS, gcm256, NULL},
        {"gcm-128 blend ymm", vaes && vclmul, 1, ATTEMPTS, vgcm128, NULL},
        {"gcm-192 blend ymm", vaes && vclmul, 1, ATTEMPTS, vgcm192, NULL},
        {"gcm-256 blend ymm", vaes && vclmul, 1, ATTEMPTS, vgcm256, NULL},
        {"gcm-128 blend zmm", zgcm, 1, ATTEMPTS, zgcm128, NULL},
        {"gcm-192 blend zmm", zgcm, 1, ATTEMPTS, zgcm192, NULL},
        {"gcm-256 blend zmm", zgcm, 1, ATTEMPTS, zgcm256, NULL},
        {"sha1rnds4", sha, COPIES, ATTEMPTS, sha1_apart, sha1_chained},
        {"sha256rnds2", sha, COPIES, ATTEMPTS, sha256_apart, sha256_chained},
        {"vprold zmm", avx512, COPIES, ATTEMPTS, rotate_apart, rotate_chained},
        {"vpternlogd zmm", avx512, COPIES, ATTEMPTS, logic_apart, logic_chained},
        {"vpaddd zmm", avx512, COPIES, ATTEMPTS, add_apart, add_chained},
        {"mulx", __builtin_cpu_supports("bmi2"), COPIES, ATTEMPTS, mulx_apart, mulx_chained},
        {"vfmadd231pd ymm", fma, COPIES, FMA_ATTEMPTS, fma_apart, fma_chained},
        {"vfmadd231pd zmm", avx512, COPIES, FMA_ATTEMPTS, zfma_apart, zfma_chained},
        {"vpmadd52luq zmm", ifma, COPIES, FMA_ATTEMPTS, ifma_apart, ifma_chained},
    };
    struct instruction_cost *items = arena_alloc(arena, COUNT_OF(probes), sizeof *items);
    *costs = (struct instruction_costs){items, 0};
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        if (!probes[i].present) {
            continue;
        }
        struct instruction_cost *cost = &items[costs->count++];
        cost->name = probes[i].name;
        cost->millicycles_each =
            millicycles(probes[i].apart, probes[i].copies, probes[i].attempts, &cost->disturbed);
        if (probes[i].chained) {
            cost->latency_millicycles =
                millicycles(probes[i].chained, probes[i].copies, ATTEMPTS, &cost->disturbed);
        }
    }
}
#else
void time_instructions(struct arena *arena, struct instruction_costs *costs) {
    (void)arena;
    *costs = (struct instruction_costs){0};
}
#endif
