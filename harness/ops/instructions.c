#include "harness/ops/instructions.h"

#include <string.h>

#include "harness/util/time.h"

#if defined(__x86_64__)
#include <cpuid.h>

#define FMA_ATTEMPTS 768 /* Zen 3 holds its FMA units back for their first few milliseconds */

/* Runs `text` twelve times a loop, with \r as the register that it writes: twelve registers to
 * find the throughput, and one to find the latency. Registers 12 to 15 are for other operands. */
#define TWELVE "0,1,2,3,4,5,6,7,8,9,10,11"
#define ONE "1,1,1,1,1,1,1,1,1,1,1,1"
#define COPIES 12
#define LOOP(name, registers, text)                                                                \
    static void name(void) {                                                                       \
        unsigned loops = PROBE_LOOPS;                                                              \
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

#define SINGLE(name, needs, loop)                                                                  \
    {name, needs, COPIES, PROBE_ATTEMPTS, loop##_apart, loop##_chained}
#define PRODUCT(name, needs, loop) {name, needs, COPIES, FMA_ATTEMPTS, loop##_apart, loop##_chained}
#define BLEND(bits, width, needs, loop)                                                            \
    {"gcm-" #bits " blend " width, needs, 1, PROBE_ATTEMPTS, loop##bits, NULL}
#define BLENDS(...) BLEND(128, __VA_ARGS__), BLEND(192, __VA_ARGS__), BLEND(256, __VA_ARGS__)

static const struct instruction_probe probes[MAX_PROBES + 1] = {
    SINGLE("aesenc xmm", "aes", aes),
    SINGLE("aesenc ymm", "avx2 vaes", vaes),
    SINGLE("aesenc zmm", "avx512f vaes", zaes),
    SINGLE("pclmulqdq xmm", "pclmulqdq", clmul),
    SINGLE("pclmulqdq ymm", "avx2 vpclmulqdq", vclmul),
    SINGLE("pclmulqdq zmm", "avx512f vpclmulqdq", zclmul),
    BLENDS("xmm", "avx aes pclmulqdq", gcm),
    BLENDS("ymm", "avx2 vaes vpclmulqdq", vgcm),
    BLENDS("zmm", "avx512f vaes vpclmulqdq", zgcm),
    SINGLE("sha1rnds4", "sha", sha1),
    SINGLE("sha256rnds2", "sha", sha256),
    SINGLE("vprold zmm", "avx512f", rotate),
    SINGLE("vpternlogd zmm", "avx512f", logic),
    SINGLE("vpaddd zmm", "avx512f", add),
    SINGLE("mulx", "bmi2", mulx),
    PRODUCT("vfmadd231pd ymm", "avx2 fma", fma),
    PRODUCT("vfmadd231pd zmm", "avx512f", zfma),
    PRODUCT("vpmadd52luq zmm", "avx512f avx512ifma", ifma),
};

/* From CPUID, since under an emulator /proc/cpuinfo describes the host. */
const char *x86_features(struct arena *arena) {
    enum { EBX = 1, ECX = 2 };
    static const struct {
        const char *name;
        unsigned leaf, word, bit;
    } features[] = {
        {"ssse3", 1, ECX, 9},     {"sse4.1", 1, ECX, 19},  {"aes", 1, ECX, 25},
        {"pclmulqdq", 1, ECX, 1}, {"avx", 1, ECX, 28},     {"fma", 1, ECX, 12},
        {"avx2", 7, EBX, 5},      {"bmi2", 7, EBX, 8},     {"adx", 7, EBX, 19},
        {"sha", 7, EBX, 29},      {"vaes", 7, ECX, 9},     {"vpclmulqdq", 7, ECX, 10},
        {"gfni", 7, ECX, 8},      {"avx512f", 7, EBX, 16}, {"avx512ifma", 7, EBX, 21},
    };
    const char *list = "";
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        const char *name = features[i].name;
        unsigned words[4] = {0};
        __get_cpuid_count(features[i].leaf, 0, words, words + 1, words + 2, words + 3);
        /* The wide registers also need the operating system's support. */
        const bool enabled = strstr(name, "avx512")
                                 ? __builtin_cpu_supports("avx512f")
                                 : !strstr(name, "avx") || __builtin_cpu_supports("avx");
        if (enabled && (words[features[i].word] >> features[i].bit) & 1) {
            list = arena_printf(arena, "%s%s%s", list, *list ? " " : "", name);
        }
    }
    return list;
}

/* Without this, an SSE instruction that follows a wider one stalls. */
static void clear_upper_halves(void) {
    if (__builtin_cpu_supports("avx")) {
        __asm__ __volatile__("vzeroupper");
    }
}
#else
static const struct instruction_probe probes[1];

const char *x86_features(struct arena *arena) {
    return arena_copy(arena, "", 0);
}

static void clear_upper_halves(void) {}
#endif

size_t usable_probes(struct arena *arena, const struct instruction_probe *usable[MAX_PROBES]) {
    const char *features = arena_printf(arena, " %s ", x86_features(arena));
    size_t count = 0;
    for (const struct instruction_probe *probe = probes; probe->name; probe++) {
        bool has_all = true;
        for (char *needs = arena_printf(arena, "%s", probe->needs); needs;) {
            has_all &= strstr(features, arena_printf(arena, " %s ", strsep(&needs, " "))) != NULL;
        }
        usable[count] = probe;
        count += has_all;
    }
    return count;
}

uint64_t shortest_ns(void (*loop)(void), unsigned attempts) {
    uint64_t shortest = UINT64_MAX;
    for (unsigned i = 0; i < attempts; i++) {
        clear_upper_halves();
        const uint64_t start = now_ns();
        loop();
        const uint64_t elapsed = now_ns() - start;
        shortest = elapsed < shortest ? elapsed : shortest;
    }
    clear_upper_halves();
    return shortest;
}
