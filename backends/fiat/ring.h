/* Modular arithmetic on one or more lanes, each with its own modulus. A number holds a value for
 * every lane, in a form of the ring's own. Results may replace operands. */
#ifndef BACKENDS_FIAT_RING_H
#define BACKENDS_FIAT_RING_H

#include "backends/fiat/numbers.h"

enum { FIAT_MAX_LANES = 8, FIAT_NUMBER_ALIGNMENT = 64 };

struct fiat_ring;

struct fiat_arithmetic {
    const char *name;
    size_t lanes;
    size_t max_number_bytes;

    /* NULL for want of memory. Release it with free. */
    struct fiat_ring *(*new_ring)(void);

    /* Moduli may share a ring if they were prepared with the same `bytes`, which is at least their
     * own length. False for want of memory. */
    bool (*prepare)(const struct fiat_arithmetic *arithmetic, struct fiat_modulus *m, size_t bytes);
    void (*release)(struct fiat_modulus *m);

    /* The functions below are used between these two. `leave` wipes. */
    void (*enter)(struct fiat_ring *ring);
    void (*leave)(struct fiat_ring *ring);

    /* Arrays have an item for each lane in use. Values are of `limbs` limbs, and need not be
     * reduced. Results and exponents are as long as the lane's modulus. */
    void (*load)(struct fiat_ring *ring, void *result, fiat_limb *const values[],
                 const size_t limbs[]);
    void (*store)(struct fiat_ring *ring, fiat_limb *const results[], const void *a);
    void (*multiply)(struct fiat_ring *ring, void *result, const void *a, const void *b);
    void (*square)(struct fiat_ring *ring, void *result, const void *a);
    void (*power)(struct fiat_ring *ring, void *result, const void *base,
                  fiat_limb *const exponents[]);

    /* Gives each lane its own entry of a table of numbers, which `result` does not overlap. */
    void (*select)(struct fiat_ring *ring, void *result, const void *table, size_t entries,
                   const fiat_limb index[FIAT_MAX_LANES]);
};

struct fiat_ring {
    const struct fiat_arithmetic *arithmetic;

    /* Set before `enter`. */
    size_t used_lanes;
    const struct fiat_modulus *moduli[FIAT_MAX_LANES];

    /* Set by it. */
    size_t number_bytes;
    const void *one;
};

extern const struct fiat_arithmetic fiat_portable_arithmetic;

/* NULL unless the build and the CPU have aesni/lanes. They are on FMA if IFMA is absent or not
 * allowed. */
const struct fiat_arithmetic *fiat_lane_arithmetic(bool allow_ifma);

#endif
