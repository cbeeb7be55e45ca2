/* GHASH by table lookup, after Shoup's method (McGrew and Viega, "The Galois/Counter Mode of
 * Operation", section 4.1): 16 lookups a block in 8 KiB of tables for each key. */
#ifndef TABLE_GHASH_H
#define TABLE_GHASH_H

#include <stddef.h>

#include "words.h"

/* A block as two big-endian words. The top bit of `low_terms` is the coefficient of x^0. */
typedef struct ghash_value {
    uint64_t low_terms, high_terms;
} ghash_value;

/* Every byte times H, and times H * x^64: one table for each half of a block. */
typedef struct ghash_key {
    uint64_t low_terms[2][256];
    uint64_t high_terms[2][256];
} ghash_key;

void ghash_set_key(ghash_key *key, const uint8_t h[BLOCK]);

/* Folds in `data`, padded with zeros to whole blocks. */
void ghash_absorb(const ghash_key *key, uint8_t state[BLOCK], const uint8_t *data, size_t len);

#endif
