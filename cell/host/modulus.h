/* A modulus's Montgomery constants, in the form that the SPU programs fetch. */
#ifndef CELL_HOST_MODULUS_H
#define CELL_HOST_MODULUS_H

#include "cell/host/programs.h"

#include <cipherbed/cipherbed.h>

/* The smallest size that takes a modulus of `len` bytes. */
const struct cell_lane_size *cell_lane_size_for(size_t len);

/* Below, `size` is NULL for the MPM-style library. n is odd, and has no leading zero byte. */
size_t cell_constant_quads(const struct cell_lane_size *size, size_t modulus_len);
size_t cell_constants_len(const struct cell_lane_size *size, size_t modulus_len);

/* `q_inverse` is below n, and empty unless n is RSA's p. */
void cell_write_constants(const struct cell_lane_size *size, cb_bytes n, cb_bytes q_inverse,
                          uint8_t *constants);

#endif
