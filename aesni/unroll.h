/* The kernels are loops over small arrays of vectors. Inlined with a constant count and unrolled,
 * the arrays become registers. */
#ifndef AESNI_UNROLL_H
#define AESNI_UNROLL_H

#ifdef __SANITIZE_ADDRESS__ /* instrumenting every unrolled copy takes minutes */
#define INLINE static __attribute__((noinline, unused))
#define UNROLLED
#else
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 20")
#endif

/* For a loop that should have the registers to itself. */
#define OUT_OF_LINE static __attribute__((noinline))

/* Has a vector computed by this point. Without it the compiler regroups a chain of XORs, keeps
 * every term alive until the end, and runs out of registers. */
#define PIN(vector) __asm__ __volatile__("" : "+x"(vector))

#endif
