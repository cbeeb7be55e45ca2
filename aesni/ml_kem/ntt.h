/* The number-theoretic transform, and products of transformed polynomials.
 *
 * A polynomial lies across vectors in FIPS 203's order, before and after. So the matrix and the
 * keys need no shuffling, and a pair of coefficients is a word, which one instruction multiplies.
 */
#ifndef AESNI_ML_KEM_NTT_H
#define AESNI_ML_KEM_NTT_H

#include "aesni/ml_kem/field.h"

#include <stdbool.h>

enum {
    RANK = 3,
    LAYERS = 7,
    CHUNK = 8,                      /* vectors that stay in registers */
    IN_MEMORY = 2 - VEC_BYTES / 32, /* the first layers, whose butterflies span chunks */
    ACROSS = IN_MEMORY + 3          /* the layers whose butterflies span vectors */
};

/* From aesni/kernelgen/ml_kem.py, which follows `regroup`. */
extern const struct {
    struct factor forward[LAYERS][POLY_VECTORS / 2], inverse[LAYERS][POLY_VECTORS / 2];
    struct factor twist[POLY_VECTORS];
} __attribute__((visibility("hidden")))
#if VEC_BYTES == 64
factors __asm__("ml_kem_factors64");
#elif VEC_BYTES == 32
factors __asm__("ml_kem_factors32");
#else
factors __asm__("ml_kem_factors16");
#endif

/* `zip` alternates the words of two vectors, and `unzip` undoes it. AVX2 keeps to each half. */
#if VEC_BYTES == 64
INLINE void zip(vec *a, vec *b) {
    const vec_words order = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    const vec low = vec_permute32(*a, *b, order);
    *b = vec_permute32(*a, *b, order + 8);
    *a = low;
}

INLINE void unzip(vec *a, vec *b) {
    const vec_words order = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    const vec even = vec_permute32(*a, *b, order);
    *b = vec_permute32(*a, *b, order + 1);
    *a = even;
}
#else
INLINE void zip(vec *a, vec *b) {
    const vec low = VEC_INTRINSIC(unpacklo_epi32)(*a, *b);
    *b = VEC_INTRINSIC(unpackhi_epi32)(*a, *b);
    *a = low;
}

INLINE void unzip(vec *a, vec *b) {
    typedef float floats __attribute__((vector_size(VEC_BYTES)));
#if VEC_BYTES == 32
#define TWO_OF_EACH _mm256_shuffle_ps
#else
#define TWO_OF_EACH _mm_shuffle_ps
#endif
    const vec even = (vec)TWO_OF_EACH((floats)*a, (floats)*b, 0x88);
    *b = (vec)TWO_OF_EACH((floats)*a, (floats)*b, 0xdd);
    *a = even;
}
#endif

/* On AVX2, the first layer within vectors pairs their halves. Its own inverse. */
INLINE void swap_halves(vec *a, vec *b) {
#if VEC_BYTES == 32
    const vec low = _mm256_inserti128_si256(*a, _mm256_castsi256_si128(*b), 1);
    *b = _mm256_permute2x128_si256(*a, *b, 0x31);
    *a = low;
#else
    (void)a, (void)b;
#endif
}

/* Puts the words that meet in a layer opposite one another. Layer 7 restores the order. */
INLINE void regroup(vec v[CHUNK], int layer) {
    UNROLLED for (int i = 0; i < CHUNK; i += 2) {
        if (layer >= ACROSS + (VEC_BYTES == 32)) {
            zip(&v[i], &v[i + 1]);
        }
        if (layer == ACROSS || layer == LAYERS) {
            swap_halves(&v[i], &v[i + 1]);
        }
    }
}

INLINE void undo_regroup(vec v[CHUNK], int layer) {
    UNROLLED for (int i = 0; i < CHUNK; i += 2) {
        if (layer == ACROSS || layer == LAYERS) {
            swap_halves(&v[i], &v[i + 1]);
        }
        if (layer >= ACROSS + (VEC_BYTES == 32)) {
            unzip(&v[i], &v[i + 1]);
        }
    }
}

/* One layer on `count` vectors, which start at the polynomial's vector `first`. */
INLINE void butterflies(vec *v, int count, size_t first, int layer, bool inverse) {
    const int distance = layer < ACROSS ? POLY_VECTORS >> (layer + 1) : 1;
    const struct factor *zetas = (inverse ? factors.inverse : factors.forward)[layer] + first / 2;
    UNROLLED for (int i = 0; i < count / 2; i++) {
        const int group = i - i % distance;
        vec *low = &v[group + i], *high = low + distance;
        if (inverse) {
            const vec sum = vec_add16(*low, *high);
            *high = multiply(vec_sub16(*low, *high), &zetas[group]);
            /* Three layers of sums take 4095 to 32760, and a fourth would overflow. */
            *low = layer == 4 || layer == 1 ? reduce(sum) : sum;
        } else {
            const vec product = multiply(*high, &zetas[group]);
            *high = vec_sub16(*low, product);
            *low = vec_add16(*low, product);
        }
    }
}

/* Adds at most 7 * 2497 to the largest magnitude, so one of q or less needs no reduction. */
OUT_OF_LINE void ntt(struct poly *poly) {
    UNROLLED for (int layer = 0; layer < IN_MEMORY; layer++) {
        butterflies(poly->v, POLY_VECTORS, 0, layer, false);
    }
    for (size_t first = 0; first < POLY_VECTORS; first += CHUNK) {
        vec v[CHUNK];
        UNROLLED for (int i = 0; i < CHUNK; i++) {
            v[i] = poly->v[first + i];
        }
        UNROLLED for (int layer = IN_MEMORY; layer < LAYERS; layer++) {
            regroup(v, layer);
            butterflies(v, CHUNK, first, layer, false);
        }
        regroup(v, LAYERS);
        UNROLLED for (int i = 0; i < CHUNK; i++) {
            poly->v[first + i] = v[i];
        }
    }
}

/* 128 times the inverse. Takes magnitudes up to 4095, and gives them up to 4994. */
OUT_OF_LINE void inverse_ntt(struct poly *poly) {
    for (size_t first = 0; first < POLY_VECTORS; first += CHUNK) {
        vec v[CHUNK];
        UNROLLED for (int i = 0; i < CHUNK; i++) {
            v[i] = poly->v[first + i];
        }
        undo_regroup(v, LAYERS);
        UNROLLED for (int layer = LAYERS - 1; layer >= IN_MEMORY; layer--) {
            butterflies(v, CHUNK, first, layer, true);
            undo_regroup(v, layer);
        }
        UNROLLED for (int i = 0; i < CHUNK; i++) {
            poly->v[first + i] = v[i];
        }
    }
    UNROLLED for (int layer = IN_MEMORY - 1; layer >= 0; layer--) {
        butterflies(poly->v, POLY_VECTORS, 0, layer, true);
    }
}

/* A transformed polynomial b, ready to multiply others. The product of two pairs is
 * (a0, a1) . (b0, gamma b1) and (a0, a1) . (b1, b0). These are those right sides, times R / 128. */
struct multiplier {
    struct poly even, odd;
};

OUT_OF_LINE void make_multiplier(struct multiplier *multiplier, const struct poly *b) {
    const struct factor scale = constant_factor(65536 / 128);
    for (int i = 0; i < POLY_VECTORS; i++) {
        const vec pairs = b->v[i];
        multiplier->even.v[i] = multiply(pairs, &factors.twist[i]);
        multiplier->odd.v[i] = multiply(vec_rotate32(pairs, 16), &scale);
    }
}

/* The sum of a[k] b[k], over 128. Six products of up to 4095 * 2497 leave at most 2603. */
OUT_OF_LINE void inner_product(struct poly *sum, const vec *const a[RANK],
                               const struct multiplier b[RANK]) {
    const vec *const rows[RANK] = {a[0], a[1], a[2]};
    UNROLLED for (int i = 0; i < POLY_VECTORS; i++) {
        vec even = vec_zero(), odd = vec_zero();
        UNROLLED for (int k = 0; k < RANK; k++) {
            even = vec_add32(even, vec_dot16(rows[k][i], b[k].even.v[i]));
            odd = vec_add32(odd, vec_dot16(rows[k][i], b[k].odd.v[i]));
        }
        sum->v[i] = reduce_words(even, odd);
    }
}

#endif
