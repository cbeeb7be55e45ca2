/* What the command line knows of ML-KEM-768's insides, to make inputs and to read files. */
#ifndef HARNESS_OPS_KEM_ML_KEM_H
#define HARNESS_OPS_KEM_ML_KEM_H

#include "harness/ops/families.h"

enum { Q = 3329, RANK = 3, COEFFICIENTS = 256 * RANK, SEED_BYTES = 32 };
enum {
    VECTOR_BYTES = COEFFICIENTS * 12 / 8,
    EK_BYTES = VECTOR_BYTES + SEED_BYTES,
    CIPHERTEXT_BYTES = 1088
};
enum { DK_HASH_AT = VECTOR_BYTES + EK_BYTES, DK_BYTES = DK_HASH_AT + 2 * SEED_BYTES };

/* The places of the fields. */
enum { KEYGEN_SEED, KEYGEN_EK, KEYGEN_DK };
enum { ENCAPS_EK, ENCAPS_SEED, ENCAPS_CIPHERTEXT, ENCAPS_SECRET };
enum { DECAPS_DK, DECAPS_CIPHERTEXT, DECAPS_SECRET };

/* In a vector of 12-bit coefficients. */
void put_coefficient(uint8_t *vector, size_t index, unsigned value);

/* The matrix's seed, rho, and then the noise's, sigma. */
void expand_seed(uint8_t rho_and_sigma[2 * SEED_BYTES], const uint8_t d[SEED_BYTES]);

/* Whether this entry of the matrix needs more than the three blocks of SHAKE128 that usually do. */
bool needs_fourth_block(const uint8_t rho[SEED_BYTES], unsigned entry);

/* The decapsulation key with these parts. */
cb_bytes join_dk(struct arena *arena, const uint8_t s[VECTOR_BYTES], cb_bytes ek,
                 const uint8_t z[SEED_BYTES]);

/* The same, from the seed d, z that `ek` was made from. */
cb_bytes dk_of_seed(struct arena *arena, cb_bytes seed, cb_bytes ek);

#endif
