/* Modular arithmetic on one or more lanes, each with its own modulus. A number holds a value for
 * every lane, in a form of the ring's own. Results may replace operands.
 *
 * Throughout this folder, lengths and public exponents are public and all else is secret: no
 * branch, address or division depends on it. */
#ifndef BACKENDS_FIAT_RING_H
#define BACKENDS_FIAT_RING_H

#include "bignum/modulus.h"

enum { FIAT_MAX_LANES = 8, FIAT_NUMBER_ALIGNMENT = 64 };

/* A product of two primes may have one limb more than its value needs. */
enum { FIAT_MAX_LIMBS = MAX_LIMBS + 1 };

struct fiat_ring;

struct fiat_arithmetic {
    const char *name;
    size_t lanes;
    size_t max_number_bytes;

    /* NULL if memory runs out. Release it with free. */
    struct fiat_ring *(*new_ring)(void);

    /* Converts a modulus to the ring's form, of `prepared_bytes`; NULL if it needs none. Moduli may
     * share a ring if they were prepared with the same `bytes`, which is at least their length. */
    void (*prepare)(const struct fiat_arithmetic *arithmetic, void *prepared,
                    const struct modulus *m, size_t bytes);
    size_t prepared_bytes;

    /* The functions below are used between these two. `leave` wipes. */
    void (*enter)(struct fiat_ring *ring);
    void (*leave)(struct fiat_ring *ring);

    /* Arrays have an item for each lane in use. Values are of `limbs` limbs, and need not be
     * reduced. Results and exponents are as long as the lane's modulus. */
    void (*load)(struct fiat_ring *ring, void *result, limb *const values[], const size_t limbs[]);
    void (*store)(struct fiat_ring *ring, limb *const results[], const void *a);
    void (*multiply)(struct fiat_ring *ring, void *result, const void *a, const void *b);
    void (*square)(struct fiat_ring *ring, void *result, const void *a);
    void (*power)(struct fiat_ring *ring, void *result, const void *base, limb *const exponents[]);

    /* Gives each lane its own entry of a table of numbers, which `result` does not overlap. */
    void (*select)(struct fiat_ring *ring, void *result, const void *table, size_t entries,
                   const limb index[FIAT_MAX_LANES]);
};

struct fiat_ring {
    const struct fiat_arithmetic *arithmetic;

    /* Set before `enter`. */
    size_t used_lanes;
    const struct modulus *moduli[FIAT_MAX_LANES];
    const void *prepared[FIAT_MAX_LANES];

    /* Set by `enter`. */
    size_t number_bytes;
    const void *one;
};

extern const struct fiat_arithmetic fiat_portable_arithmetic;

/* NULL unless the build and the CPU have aesni/lanes. They are on FMA if IFMA is absent or not
 * allowed. */
const struct fiat_arithmetic *fiat_lane_arithmetic(bool allow_ifma);

#endif
