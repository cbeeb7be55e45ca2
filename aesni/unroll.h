/* The kernels are loops over small arrays of vectors. Inlined with a constant count and unrolled,
 * the arrays become registers. */
#ifndef AESNI_UNROLL_H
#define AESNI_UNROLL_H

/* Sanitized and plain-C builds are not unrolled, because they would take minutes to compile. */
#if defined(__SANITIZE_ADDRESS__) || defined(VEC_PLAIN)
#define INLINE static __attribute__((noinline, unused))
#define UNROLLED
#else
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 80")
#endif

#define LIKELY(condition) __builtin_expect(!!(condition), 1)

/* For a loop that should have the registers to itself. */
#define OUT_OF_LINE static __attribute__((noinline))

/* Forces a vector to be computed by this point. Without it the compiler regroups a chain of XORs,
 * keeps every term alive until the end, and runs out of registers. */
#ifdef VEC_PLAIN
#define PIN(vector) (void)(vector)
#else
#define PIN(vector) __asm__ __volatile__("" : "+v"(vector))
#endif

#endif
