/* Fiat's two phases, which Shacham and Boneh call percolating up and down the tree. Section and
 * equation numbers here are theirs. A forest has a tree in each lane of a ring that has been
 * entered.
 *
 * Load each leaf's v, go up, put the E-th root of node 1's v into its m, go down, and read each
 * leaf's m. Every v must be invertible. */
#ifndef BACKENDS_FIAT_PERCOLATE_H
#define BACKENDS_FIAT_PERCOLATE_H

#include "backends/fiat/ring.h"
#include "backends/fiat/tree.h"

/* Section 3 of the paper. */
struct fiat_improvements {
    bool delayed_division, batched_division, tree_per_prime, simultaneous_powers, reordering;
};

struct fiat_forest {
    struct fiat_ring *ring;
    struct fiat_improvements improvements;
    size_t leaves; /* of each tree */
    const struct fiat_tree *trees[FIAT_MAX_LANES];
    uint8_t *numbers;    /* room for fiat_forest_numbers(FIAT_MAX_GROUP) of the ring's numbers */
    unsigned inversions; /* that each tree needed on the last way down */
    limb divisors[FIAT_MAX_LANES][FIAT_MAX_LIMBS];
    limb divisor_products[FIAT_MAX_LANES][FIAT_MAX_LIMBS];
};

/* How many of `numbers` are used, and left holding secrets. */
size_t fiat_forest_numbers(size_t leaves);

void *fiat_forest_v(const struct fiat_forest *forest, size_t node);
void *fiat_forest_m(const struct fiat_forest *forest, size_t node);

void fiat_percolate_up(struct fiat_forest *forest);
void fiat_percolate_down(struct fiat_forest *forest);

#endif
