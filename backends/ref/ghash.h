/* GHASH (NIST SP 800-38D). */
#ifndef REF_GHASH_H
#define REF_GHASH_H

#include <stddef.h>
#include <stdint.h>

enum { GHASH_BLOCK = 16 };

/* Folds `data`, padded with zeros to whole blocks, into the running value `y`. */
void ghash_update(uint8_t y[GHASH_BLOCK], const uint8_t h[GHASH_BLOCK], const uint8_t *data,
                  size_t len);

#endif
