/* Inversion modulo an odd prime of up to 256 bits, in constant time, on baseline x86-64. */
#ifndef AESNI_CURVES_INVERT_H
#define AESNI_CURVES_INVERT_H

#include <stdint.h>

/* Limbs are little-endian. `in` must be below the modulus, and 0 gives 0. `out` may equal `in`. */
void invert_256(uint64_t out[4], const uint64_t in[4], const uint64_t modulus[4]);

#endif
