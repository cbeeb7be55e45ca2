#include "backends/fiat/percolate.h"

#include <string.h>

enum { MAX_POWERS = 3 };

/* Indices into the forest's numbers. A node's m is a "promise", the paper's word for a fraction
 * whose division is delayed. To "force" a promise is to do that division. */
enum { SELECTED, FACTOR, INVERSE, TABLE, NODES = TABLE + (1 << MAX_POWERS) };
enum { V, NUMERATOR, DENOMINATOR, RUNNING_PRODUCT, NUMBERS_PER_NODE };

/* A base, and its small public exponent in each lane. */
struct power {
    const void *base;
    uint64_t exponents[FIAT_MAX_LANES];
};

size_t fiat_forest_numbers(size_t leaves) {
    return NODES + NUMBERS_PER_NODE * (2 * leaves - 1);
}

static void *number(const struct fiat_forest *forest, size_t index) {
    return forest->numbers + index * forest->ring->number_bytes;
}

static void *of_node(const struct fiat_forest *forest, size_t node, size_t which) {
    return number(forest, NODES + NUMBERS_PER_NODE * (node - 1) + which);
}

void *fiat_forest_v(const struct fiat_forest *forest, size_t node) {
    return of_node(forest, node, V);
}

void *fiat_forest_m(const struct fiat_forest *forest, size_t node) {
    return of_node(forest, node, NUMERATOR);
}

static void copy(const struct fiat_forest *forest, void *result, const void *a) {
    memcpy(result, a, forest->ring->number_bytes);
}

static void multiply(const struct fiat_forest *forest, void *result, const void *a, const void *b) {
    forest->ring->arithmetic->multiply(forest->ring, result, a, b);
}

/* Entry i becomes the product of the bases that the bits of i name. */
static void fill_table(const struct fiat_forest *forest, const struct power *powers, size_t count) {
    copy(forest, number(forest, TABLE), forest->ring->one);
    for (size_t i = 0; i < count; i++) {
        const size_t first = (size_t)1 << i;
        copy(forest, number(forest, TABLE + first), powers[i].base);
        for (size_t lower = 1; lower < first; lower++) {
            multiply(forest, number(forest, TABLE + first + lower), number(forest, TABLE + lower),
                     powers[i].base);
        }
    }
}

/* The product of the bases whose exponents have bit `at` set; NULL if it is 1 in every lane. */
static const void *factor_at(const struct fiat_forest *forest, const struct power *powers,
                             size_t count, int at) {
    struct fiat_ring *ring = forest->ring;
    limb index[FIAT_MAX_LANES] = {0};
    bool alike = true;
    for (size_t lane = 0; lane < ring->used_lanes; lane++) {
        for (size_t i = 0; i < count; i++) {
            index[lane] |= (powers[i].exponents[lane] >> at & 1) << i;
        }
        alike &= index[lane] == index[0];
    }
    if (alike) {
        return index[0] ? number(forest, TABLE + index[0]) : NULL;
    }
    ring->arithmetic->select(ring, number(forest, SELECTED), number(forest, TABLE),
                             (size_t)1 << count, index);
    return number(forest, SELECTED);
}

/* Section 3.3: the powers share their squarings. */
static void raise_together(const struct fiat_forest *forest, void *result,
                           const struct power *powers, size_t count) {
    uint64_t any_bits = 1;
    for (size_t i = 0; i < count; i++) {
        for (size_t lane = 0; lane < forest->ring->used_lanes; lane++) {
            any_bits |= powers[i].exponents[lane];
        }
    }
    fill_table(forest, powers, count);
    int at = 63 - __builtin_clzll(any_bits);
    const void *factor = factor_at(forest, powers, count, at);
    copy(forest, result, factor ? factor : forest->ring->one);
    while (at-- > 0) {
        forest->ring->arithmetic->square(forest->ring, result, result);
        factor = factor_at(forest, powers, count, at);
        if (factor) {
            multiply(forest, result, result, factor);
        }
    }
}

static void multiply_powers(const struct fiat_forest *forest, void *result,
                            const struct power *powers, size_t count) {
    const size_t together = forest->improvements.simultaneous_powers ? count : 1;
    raise_together(forest, result, powers, together);
    for (size_t i = together; i < count; i++) {
        raise_together(forest, number(forest, FACTOR), &powers[i], 1);
        multiply(forest, result, result, number(forest, FACTOR));
    }
}

/* Equation 1. */
void fiat_percolate_up(struct fiat_forest *forest) {
    for (size_t node = forest->leaves; node-- > 1;) {
        struct power powers[] = {{.base = of_node(forest, 2 * node, V)},
                                 {.base = of_node(forest, 2 * node + 1, V)}};
        for (size_t lane = 0; lane < forest->ring->used_lanes; lane++) {
            powers[0].exponents[lane] = forest->trees[lane]->e[2 * node + 1];
            powers[1].exponents[lane] = forest->trees[lane]->e[2 * node];
        }
        multiply_powers(forest, of_node(forest, node, V), powers, 2);
    }
}

/* Equation 3: promises for the children, from the node's m, which may be a promise or plain. */
static void split(const struct fiat_forest *forest, size_t node, bool is_promise) {
    const size_t left = 2 * node, right = left + 1;
    struct power above = {.base = of_node(forest, node, NUMERATOR)};
    struct power below[MAX_POWERS] = {{.base = of_node(forest, left, V)},
                                      {.base = of_node(forest, right, V)},
                                      {.base = of_node(forest, node, DENOMINATOR)}};
    for (size_t lane = 0; lane < forest->ring->used_lanes; lane++) {
        const struct fiat_tree *tree = forest->trees[lane];
        above.exponents[lane] = below[2].exponents[lane] = tree->x[node];
        below[0].exponents[lane] = tree->x_left[node];
        below[1].exponents[lane] = tree->x_right[node];
    }
    multiply_powers(forest, of_node(forest, right, NUMERATOR), &above, 1);
    multiply_powers(forest, of_node(forest, right, DENOMINATOR), below, is_promise ? 3 : 2);

    multiply(forest, of_node(forest, left, NUMERATOR), above.base,
             of_node(forest, right, DENOMINATOR));
    if (is_promise) {
        multiply(forest, of_node(forest, left, DENOMINATOR), below[2].base,
                 of_node(forest, right, NUMERATOR));
    } else {
        copy(forest, of_node(forest, left, DENOMINATOR), of_node(forest, right, NUMERATOR));
    }
}

/* Lemma 3.1 on plain numbers, outside the ring: one inversion serves them all. Each Montgomery
 * multiplication brings a factor of 1 / R. The inversion turns those before it into factors of R,
 * and each answer gets just as many afterwards, so they cancel. */
static void invert_together(struct fiat_forest *forest, limb *const values[], size_t count,
                            const struct modulus *m) {
    limb(*products)[FIAT_MAX_LIMBS] = forest->divisor_products;
    const size_t bytes = m->limbs * sizeof(limb);
    memcpy(products[0], values[0], bytes);
    for (size_t i = 1; i < count; i++) {
        modulus_multiply(products[i], products[i - 1], values[i], m);
    }
    limb *inverse = values[0];
    limbs_invert(inverse, products[count - 1], m->value, m->bytes);
    for (size_t i = count - 1; i > 0; i--) {
        modulus_multiply(products[i], inverse, products[i - 1], m);
        modulus_multiply(inverse, inverse, values[i], m);
        memcpy(values[i], products[i], bytes);
    }
}

/* Batched division also joins the lanes that have the same modulus. */
static void invert_divisors(struct fiat_forest *forest) {
    const struct fiat_ring *ring = forest->ring;
    const size_t lanes = ring->used_lanes < FIAT_MAX_LANES ? ring->used_lanes : FIAT_MAX_LANES;
    bool done[FIAT_MAX_LANES] = {0};
    for (size_t lane = 0; lane < lanes; lane++) {
        if (done[lane]) {
            continue;
        }
        limb *alike[FIAT_MAX_LANES] = {forest->divisors[lane]};
        size_t count = 1;
        for (size_t other = lane + 1; other < lanes; other++) {
            if (forest->improvements.batched_division &&
                ring->moduli[other] == ring->moduli[lane]) {
                alike[count++] = forest->divisors[other];
                done[other] = true;
            }
        }
        invert_together(forest, alike, count, ring->moduli[lane]);
    }
}

static void invert(struct fiat_forest *forest, void *result, const void *a) {
    struct fiat_ring *ring = forest->ring;
    limb *values[FIAT_MAX_LANES];
    size_t limbs[FIAT_MAX_LANES];
    for (size_t lane = 0; lane < ring->used_lanes; lane++) {
        values[lane] = forest->divisors[lane];
        limbs[lane] = ring->moduli[lane]->limbs;
    }
    ring->arithmetic->store(ring, values, a);
    invert_divisors(forest);
    ring->arithmetic->load(ring, result, values, limbs);
    cb_wipe(forest->divisors, sizeof forest->divisors);
    cb_wipe(forest->divisor_products, sizeof forest->divisor_products);
    forest->inversions++;
}

/* Lemma 3.1: forces the promises of the nodes `first` to `last` with one inversion. */
static void force_together(struct fiat_forest *forest, size_t first, size_t last) {
    void *inverse = number(forest, INVERSE), *factor = number(forest, FACTOR);
    copy(forest, of_node(forest, first, RUNNING_PRODUCT), of_node(forest, first, DENOMINATOR));
    for (size_t node = first + 1; node <= last; node++) {
        multiply(forest, of_node(forest, node, RUNNING_PRODUCT),
                 of_node(forest, node - 1, RUNNING_PRODUCT), of_node(forest, node, DENOMINATOR));
    }
    invert(forest, inverse, of_node(forest, last, RUNNING_PRODUCT));
    for (size_t node = last; node > first; node--) {
        multiply(forest, factor, inverse, of_node(forest, node - 1, RUNNING_PRODUCT));
        multiply(forest, inverse, inverse, of_node(forest, node, DENOMINATOR));
        multiply(forest, fiat_forest_m(forest, node), fiat_forest_m(forest, node), factor);
    }
    multiply(forest, fiat_forest_m(forest, first), fiat_forest_m(forest, first), inverse);
}

/* A level of the tree has the nodes from `first` to 2 * first - 1. */
static void force_level(struct fiat_forest *forest, size_t first) {
    const size_t together = forest->improvements.batched_division ? first : 1;
    for (size_t node = first; node < 2 * first; node += together) {
        force_together(forest, node, node + together - 1);
    }
}

void fiat_percolate_down(struct fiat_forest *forest) {
    const bool delayed = forest->improvements.delayed_division;
    forest->inversions = 0;
    for (size_t first = 1; first < forest->leaves; first *= 2) {
        for (size_t node = first; node < 2 * first; node++) {
            split(forest, node, delayed && node > 1);
        }
        if (!delayed || 2 * first == forest->leaves) {
            force_level(forest, 2 * first);
        }
    }
}
