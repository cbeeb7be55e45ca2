/* ML-KEM's polynomials (FIPS 203, section 4): their coefficients are modulo 3329, and they are
 * multiplied modulo X^256 + 1. */
#ifndef REF_ML_KEM_RING_H
#define REF_ML_KEM_RING_H

#include "sha3.h"

enum { RING_N = 256, RING_Q = 3329 };

/* A polynomial, or its NTT. The name of an NTT ends in "hat". */
typedef struct polynomial {
    uint16_t at[RING_N]; /* each below RING_Q */
} polynomial;

polynomial polynomial_add(polynomial f, polynomial g);
polynomial polynomial_subtract(polynomial f, polynomial g);

/* Each coefficient has d bits, so there are 32d bytes. Decoding reduces it modulo RING_Q. */
void byte_encode(int d, polynomial f, uint8_t *bytes);
polynomial byte_decode(int d, const uint8_t *bytes);

/* Scale each coefficient from RING_Q to 2^d, and back, rounding to the nearest. */
polynomial compress(int d, polynomial f);
polynomial decompress(int d, polynomial f);

/* From the output of a sponge: a uniform NTT, and a polynomial of noise from -eta to eta. */
polynomial sample_ntt(sponge *xof);
polynomial sample_poly_cbd(int eta, sponge *prf);

polynomial ntt(polynomial f);
polynomial inverse_ntt(polynomial f_hat);
polynomial multiply_ntts(polynomial f_hat, polynomial g_hat);

#endif
