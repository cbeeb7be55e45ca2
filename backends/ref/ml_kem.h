/* ML-KEM-768 (FIPS 203). These are its "internal" functions, which take their randomness as an
 * argument, with the checks of section 7 in front. Each struct is the standard's string of bytes.
 */
#ifndef REF_ML_KEM_H
#define REF_ML_KEM_H

#include <stdbool.h>
#include <stdint.h>

/* Table 2. Seeds, hashes, messages and shared secrets all have 32 bytes. */
enum { ML_KEM_K = 3, ML_KEM_ETA = 2, ML_KEM_DU = 10, ML_KEM_DV = 4, ML_KEM_BYTES = 32 };

typedef struct ml_kem_ek {
    uint8_t t_hat[ML_KEM_K][32 * 12];
    uint8_t rho[ML_KEM_BYTES]; /* the seed of the matrix */
} ml_kem_ek;

typedef struct ml_kem_dk {
    uint8_t s_hat[ML_KEM_K][32 * 12];
    ml_kem_ek ek;
    uint8_t h[ML_KEM_BYTES]; /* the hash of ek */
    uint8_t z[ML_KEM_BYTES]; /* the key of the rejection secret */
} ml_kem_dk;

typedef struct ml_kem_ciphertext {
    uint8_t c1[ML_KEM_K][32 * ML_KEM_DU];
    uint8_t c2[32 * ML_KEM_DV];
} ml_kem_ciphertext;

_Static_assert(sizeof(ml_kem_ek) == 1184 && sizeof(ml_kem_dk) == 2400 &&
                   sizeof(ml_kem_ciphertext) == 1088,
               "the sizes of table 3");

/* No output may overlap an input. The last two fail if the key fails its check. */
void ml_kem_keygen(const uint8_t d[ML_KEM_BYTES], const uint8_t z[ML_KEM_BYTES], ml_kem_ek *ek,
                   ml_kem_dk *dk);
bool ml_kem_encaps(const ml_kem_ek *ek, const uint8_t m[ML_KEM_BYTES], ml_kem_ciphertext *c,
                   uint8_t shared_secret[ML_KEM_BYTES]);
bool ml_kem_decaps(const ml_kem_dk *dk, const ml_kem_ciphertext *c,
                   uint8_t shared_secret[ML_KEM_BYTES]);

#endif
