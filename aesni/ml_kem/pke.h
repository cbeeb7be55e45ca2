/* The arithmetic of FIPS 203's K-PKE for one job, whose matrix and noise have been squeezed. */
#ifndef AESNI_ML_KEM_PKE_H
#define AESNI_ML_KEM_PKE_H

#include "aesni/ml_kem/ntt.h"
#include "aesni/ml_kem/sample.h"

enum {
    SEED_BYTES = 32,
    U_BITS = 10,
    V_BITS = 4,
    KEY_POLY_BYTES = 32 * 12,
    KEY_VECTOR_BYTES = RANK * KEY_POLY_BYTES,
    U_POLY_BYTES = 32 * U_BITS,
    CIPHERTEXT_BYTES = RANK * U_POLY_BYTES + 32 * V_BITS
};

/* The entries, in the order in which they multiply. */
struct matrix {
    const vec *rows[RANK][RANK];
};

/* s and e for a key; y, e1 and e2 for a ciphertext. */
struct noise {
    uint8_t bytes[2 * RANK + 1][NOISE_BYTES];
};

/* Secret, and so the caller's to wipe. */
struct pke_scratch {
    struct multiplier secret[RANK];
    struct poly key[RANK], sum, error;
};

INLINE uint64_t or_of_elements(vec a) {
    uint64_t any = 0;
    UNROLLED for (size_t i = 0; i < VEC_BYTES / 8; i++) {
        any |= (uint64_t)a[i];
    }
    return any;
}

INLINE void transform_noise(struct poly *poly, const uint8_t bytes[NOISE_BYTES]) {
    UNROLLED for (size_t i = 0; i < POLY_VECTORS; i++) {
        poly->v[i] = sample_noise(bytes, i);
    }
    ntt(poly);
}

/* Reads t or s into scratch->key, and returns whether any coefficient is q or more. Such a one
 * needs no reduction, since it is only ever multiplied modulo q. */
INLINE bool read_key(struct pke_scratch *scratch, const uint8_t *bytes) {
    vec signs = vec_zero();
    for (size_t k = 0; k < RANK; k++) {
        UNROLLED for (size_t i = 0; i < POLY_VECTORS; i++) {
            const vec coefficients = unpack(bytes + k * KEY_POLY_BYTES, i, 12);
            scratch->key[k].v[i] = coefficients;
            signs |= vec_sub16(vec_repeat16(Q - 1), coefficients);
        }
    }
    return or_of_elements(signs) & 0x8000800080008000;
}

/* The product of scratch->key and scratch->secret, untransformed, in scratch->sum. */
INLINE void multiply_by_key(struct pke_scratch *scratch) {
    const vec *const key[RANK] = {scratch->key[0].v, scratch->key[1].v, scratch->key[2].v};
    inner_product(&scratch->sum, key, scratch->secret);
    inverse_ntt(&scratch->sum);
}

/* Writes t and s, each with a PACKING_OVERRUN. */
OUT_OF_LINE void pke_keygen(struct pke_scratch *scratch, uint8_t *t, uint8_t *s,
                            const struct matrix *matrix, const struct noise *noise) {
    for (size_t k = 0; k < RANK; k++) {
        transform_noise(&scratch->sum, noise->bytes[k]);
        make_multiplier(&scratch->secret[k], &scratch->sum);
        UNROLLED for (size_t i = 0; i < POLY_VECTORS; i++) {
            pack(s + k * KEY_POLY_BYTES, i, reduce_fully(scratch->sum.v[i]), 12);
        }
    }
    const struct factor undo_scale = constant_factor(128);
    for (size_t k = 0; k < RANK; k++) {
        transform_noise(&scratch->error, noise->bytes[RANK + k]);
        inner_product(&scratch->sum, matrix->rows[k], scratch->secret);
        UNROLLED for (size_t i = 0; i < POLY_VECTORS; i++) {
            const vec sum =
                vec_add16(multiply(scratch->sum.v[i], &undo_scale), scratch->error.v[i]);
            pack(t + k * KEY_POLY_BYTES, i, reduce_fully(sum), 12);
        }
    }
}

/* Writes c, with a PACKING_OVERRUN; it may overwrite t. Returns whether t was unreduced. */
OUT_OF_LINE bool pke_encrypt(struct pke_scratch *scratch, uint8_t *c, const uint8_t *t,
                             const struct matrix *matrix, const struct noise *noise,
                             const uint8_t m[SEED_BYTES]) {
    const bool unreduced = read_key(scratch, t);
    for (size_t k = 0; k < RANK; k++) {
        transform_noise(&scratch->sum, noise->bytes[k]);
        make_multiplier(&scratch->secret[k], &scratch->sum);
    }
    for (size_t k = 0; k < RANK; k++, c += U_POLY_BYTES) {
        inner_product(&scratch->sum, matrix->rows[k], scratch->secret);
        inverse_ntt(&scratch->sum);
        UNROLLED for (size_t i = 0; i < POLY_VECTORS; i++) {
            const vec u = vec_add16(scratch->sum.v[i], sample_noise(noise->bytes[RANK + k], i));
            pack(c, i, compress(u, U_BITS), U_BITS);
        }
    }
    multiply_by_key(scratch);
    UNROLLED for (size_t i = 0; i < POLY_VECTORS; i++) {
        const vec v = vec_add16(scratch->sum.v[i], sample_noise(noise->bytes[2 * RANK], i));
        pack(c, i, compress(vec_add16(v, decompress(unpack(m, i, 1), 1)), V_BITS), V_BITS);
    }
    return unreduced;
}

OUT_OF_LINE void pke_decrypt(struct pke_scratch *scratch, uint8_t m[SEED_BYTES], const uint8_t *s,
                             const uint8_t *c) {
    (void)read_key(scratch, s);
    for (size_t k = 0; k < RANK; k++, c += U_POLY_BYTES) {
        UNROLLED for (size_t i = 0; i < POLY_VECTORS; i++) {
            scratch->sum.v[i] = decompress(unpack(c, i, U_BITS), U_BITS);
        }
        ntt(&scratch->sum);
        make_multiplier(&scratch->secret[k], &scratch->sum);
    }
    multiply_by_key(scratch);
    UNROLLED for (size_t i = 0; i < POLY_VECTORS; i++) {
        const vec v = decompress(unpack(c, i, V_BITS), V_BITS);
        pack_bits(m, i, compress(vec_sub16(v, scratch->sum.v[i]), 1));
    }
}

#endif
