/* The common register instructions, as loops over a row that the compiler vectorises. */
#ifndef GPU_SIM_QUICK_H
#define GPU_SIM_QUICK_H

#include "gpu/sim/program.h"

/* Compiles a function for AVX2 as well, and lets the loader choose. A sanitized build keeps to the
 * baseline, so the tests run both. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif
#define INLINED static inline __attribute__((always_inline))

/* Rows coincide or are apart, so no lane depends on another. */
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif
#define FOR_EVERY_LANE(lane) INDEPENDENT for (size_t lane = 0; lane < LANES; lane++) /* NOLINT */

/* The lanes in which a predicate's row is true. */
INLINED uint32_t lanes_where(const uint32_t *predicate) {
    uint32_t lanes = 0;
    for (uint32_t lane = 0; lane < LANES; lane++) {
        lanes |= (predicate[lane] & 1) << lane;
    }
    return lanes;
}

INLINED void row_merge(uint32_t *restrict to, const uint32_t *restrict from, uint32_t lanes) {
    for (uint32_t lane = 0; lane < LANES; lane++) {
        to[lane] ^= (to[lane] ^ from[lane]) & -(lanes >> lane & 1);
    }
}

/* Needs the instruction's final rows. */
struct quick quick_choose(const struct program *program, const struct instruction *instruction,
                          const uint32_t *constant_at_row);

/* Executes `count` register instructions from `first`. Without `masked`, lanes other than `lanes`
 * may be written too. */
void quick_run(const struct program *program, size_t first, size_t count, row *rows, uint32_t lanes,
               bool masked);

#endif
