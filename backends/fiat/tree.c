#include "backends/fiat/tree.h"

#include <string.h>

struct subtree {
    uint64_t e;
    uint8_t jobs[FIAT_MAX_GROUP];
};

/* Euclid's algorithm. The factors' signs alternate, so only their magnitudes are kept. */
uint64_t fiat_invert_public(uint64_t a, uint64_t m) {
    uint64_t previous = m, rest = a % m, previous_factor = 0, factor = 1;
    bool negative = false;
    while (rest > 1) {
        const uint64_t next = previous % rest;
        const uint64_t next_factor = previous_factor + previous / rest * factor;
        previous = rest;
        rest = next;
        previous_factor = factor;
        factor = next_factor;
        negative = !negative;
    }
    return negative ? m - factor : factor;
}

/* The paper's X: 0 modulo e_left, and 1 modulo e_right. */
static uint64_t find_x(uint64_t e_left, uint64_t e_right) {
    return e_left * fiat_invert_public(e_left, e_right);
}

static void sort(struct subtree *subtrees, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const struct subtree moved = subtrees[i];
        size_t at = i;
        for (; at > 0 && subtrees[at - 1].e > moved.e; at--) {
            subtrees[at] = subtrees[at - 1];
        }
        subtrees[at] = moved;
    }
}

/* Puts the two subtrees in the order that gives the smaller X. The two orders' X add up to E + 1.
 */
static struct subtree join(const struct subtree *a, const struct subtree *b, size_t leaves_each) {
    const uint64_t e = a->e * b->e;
    const bool in_order = find_x(a->e, b->e) <= e / 2;
    struct subtree joined = {.e = e};
    memcpy(joined.jobs, (in_order ? a : b)->jobs, leaves_each);
    memcpy(joined.jobs + leaves_each, (in_order ? b : a)->jobs, leaves_each);
    return joined;
}

/* Section 3.4, at every level: the least E joins the greatest, so siblings' E are close. */
static void reorder(uint8_t *job_at_leaf, struct subtree *sorted, size_t count) {
    for (size_t left = count; left > 1; left /= 2) {
        for (size_t i = 0; i < left / 2; i++) {
            sorted[i] = join(&sorted[i], &sorted[left - 1 - i], count / left);
        }
        sort(sorted, left / 2);
    }
    memcpy(job_at_leaf, sorted[0].jobs, count);
}

void fiat_tree_plan(struct fiat_tree *tree, const unsigned exponents[], size_t count,
                    bool reordered) {
    struct subtree subtrees[FIAT_MAX_GROUP] = {0};
    for (size_t job = 0; job < count; job++) {
        subtrees[job] = (struct subtree){exponents[job], {(uint8_t)job}};
    }
    sort(subtrees, count);
    for (size_t leaf = 0; leaf < count; leaf++) {
        tree->job_at_leaf[leaf] = subtrees[leaf].jobs[0];
    }
    if (reordered) {
        reorder(tree->job_at_leaf, subtrees, count);
    }
    for (size_t leaf = 0; leaf < count; leaf++) {
        tree->e[count + leaf] = exponents[tree->job_at_leaf[leaf]];
    }
    for (size_t node = count; node-- > 1;) {
        const uint64_t e_left = tree->e[2 * node], e_right = tree->e[2 * node + 1];
        tree->e[node] = e_left * e_right;
        tree->x[node] = find_x(e_left, e_right);
        tree->x_left[node] = tree->x[node] / e_left;
        tree->x_right[node] = (tree->x[node] - 1) / e_right;
    }
}
