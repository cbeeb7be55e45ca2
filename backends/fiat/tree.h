/* The public constants of a batch tree, named as in section 2 of Shacham and Boneh, "Improving SSL
 * Handshake Performance via Batching". Node 1 is the root, node i has the children 2i and 2i + 1,
 * and the leaves of a tree for b jobs are the nodes b to 2b - 1. */
#ifndef BACKENDS_FIAT_TREE_H
#define BACKENDS_FIAT_TREE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The product of a group's exponents fits in 64 bits. */
enum { FIAT_MAX_GROUP = 8, FIAT_MAX_SMALL_EXPONENT = 255 };

struct fiat_tree {
    uint8_t job_at_leaf[FIAT_MAX_GROUP];
    uint64_t e[2 * FIAT_MAX_GROUP];
    uint64_t x[FIAT_MAX_GROUP], x_left[FIAT_MAX_GROUP], x_right[FIAT_MAX_GROUP];
};

/* `count` is a power of two, and the exponents are small and pairwise coprime. Unless it is
 * `reordered`, the leaves hold them in rising order. */
void fiat_tree_plan(struct fiat_tree *tree, const unsigned exponents[], size_t count,
                    bool reordered);

/* 1 / a mod m, for coprime public numbers. */
uint64_t fiat_invert_public(uint64_t a, uint64_t m);

#endif
