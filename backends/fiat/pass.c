#include "backends/fiat/pass.h"

#include <stdlib.h>
#include <string.h>

/* Each group has a value for every leaf of its tree, and then these. */
enum { ROOT = FIAT_MAX_GROUP, ROOT_EXPONENT, VALUES };

struct group_state {
    const struct fiat_family *family;
    struct fiat_tree tree;
    limb values[VALUES][FIAT_MODULI][FIAT_MAX_LIMBS];
    limb was_zero[FIAT_MAX_GROUP][FIAT_PRIMES]; /* masks */
};

/* The lanes of one ring. Each works on one group, modulo p, q or n: that is the lane's form. */
struct lane_set {
    struct fiat_forest forest;
    struct group_state *groups[FIAT_MAX_LANES];
    size_t forms[FIAT_MAX_LANES];
};

struct fiat_pass {
    struct lane_set by_prime, by_n;
    size_t count, size;
    struct group_state groups[FIAT_MAX_LANES];
};

static bool lane_set_init(struct lane_set *set, const struct fiat_arithmetic *arithmetic,
                          struct fiat_improvements improvements) {
    const size_t bytes = fiat_forest_numbers(FIAT_MAX_GROUP) * arithmetic->max_number_bytes;
    void *numbers = NULL;
    const bool allocated = posix_memalign(&numbers, FIAT_NUMBER_ALIGNMENT, bytes) == 0;
    set->forest.numbers = numbers;
    set->forest.improvements = improvements;
    set->forest.ring = arithmetic->new_ring();
    if (set->forest.ring) {
        set->forest.ring->arithmetic = arithmetic;
    }
    return allocated && set->forest.ring;
}

struct fiat_pass *fiat_pass_new(const struct fiat_arithmetic *arithmetic,
                                struct fiat_improvements improvements) {
    struct fiat_pass *pass = calloc(1, sizeof *pass);
    if (pass && lane_set_init(&pass->by_prime, arithmetic, improvements) &&
        (improvements.tree_per_prime || lane_set_init(&pass->by_n, arithmetic, improvements))) {
        return pass;
    }
    fiat_pass_free(pass);
    return NULL;
}

/* Nothing needs wiping here, because every run wipes what it used. */
void fiat_pass_free(struct fiat_pass *pass) {
    if (pass) {
        free(pass->by_prime.forest.ring);
        free(pass->by_prime.forest.numbers);
        free(pass->by_n.forest.ring);
        free(pass->by_n.forest.numbers);
        free(pass);
    }
}

size_t fiat_pass_capacity(const struct fiat_pass *pass, size_t size) {
    const struct fiat_forest *forest = &pass->by_prime.forest;
    const size_t lanes = forest->ring->arithmetic->lanes;
    return size > 1 && !forest->improvements.tree_per_prime ? lanes : (lanes + 1) / FIAT_PRIMES;
}

bool fiat_jobs_match(const struct fiat_job *a, const struct fiat_job *b) {
    const struct fiat_family *first = a->key->family, *second = b->key->family;
    return first->name.len == second->name.len && first->prime_bytes == second->prime_bytes;
}

static const struct modulus *modulus_of(const struct group_state *group, size_t form) {
    return &group->family->moduli[form];
}

/* ---- Steps on all the lanes of a set */

static void find_values(const struct lane_set *set, size_t value, limb *found[]) {
    for (size_t lane = 0; lane < set->forest.ring->used_lanes; lane++) {
        found[lane] = set->groups[lane]->values[value][set->forms[lane]];
    }
}

/* Loads a value into every lane: the whole number modulo n, or else the lane's own form of it. */
static void load(struct lane_set *set, void *number, size_t value, bool whole) {
    struct fiat_ring *ring = set->forest.ring;
    limb *values[FIAT_MAX_LANES];
    size_t limbs[FIAT_MAX_LANES];
    for (size_t lane = 0; lane < ring->used_lanes; lane++) {
        const size_t form = whole ? FIAT_MOD_N : set->forms[lane];
        values[lane] = set->groups[lane]->values[value][form];
        limbs[lane] = modulus_of(set->groups[lane], form)->limbs;
    }
    ring->arithmetic->load(ring, number, values, limbs);
}

static void store(struct lane_set *set, size_t value, const void *number) {
    limb *results[FIAT_MAX_LANES];
    find_values(set, value, results);
    set->forest.ring->arithmetic->store(set->forest.ring, results, number);
}

/* The one full exponentiation. */
static void take_root(struct lane_set *set) {
    struct fiat_forest *forest = &set->forest;
    limb *exponents[FIAT_MAX_LANES];
    find_values(set, ROOT_EXPONENT, exponents);
    forest->ring->arithmetic->power(forest->ring, fiat_forest_m(forest, 1),
                                    fiat_forest_v(forest, 1), exponents);
}

static void percolate_up(struct lane_set *set, size_t leaves) {
    for (size_t leaf = 0; leaf < leaves; leaf++) {
        load(set, fiat_forest_v(&set->forest, leaves + leaf), leaf, false);
    }
    fiat_percolate_up(&set->forest);
}

static void percolate_down(struct lane_set *set, size_t leaves) {
    fiat_percolate_down(&set->forest);
    for (size_t leaf = 0; leaf < leaves; leaf++) {
        store(set, leaf, fiat_forest_m(&set->forest, leaves + leaf));
    }
}

typedef void step_fn(struct fiat_pass *pass, struct lane_set *set);

/* Runs a step on every group's residues, or on its whole numbers, as many at a time as there are
 * lanes. */
static void for_each_lane(struct fiat_pass *pass, struct lane_set *set, step_fn *step) {
    struct fiat_forest *forest = &set->forest;
    struct fiat_ring *ring = forest->ring;
    const size_t forms = set == &pass->by_n ? 1 : FIAT_PRIMES, items = pass->count * forms;
    forest->leaves = pass->size;
    for (size_t item = 0; item < items;) {
        size_t lane = 0;
        for (; lane < ring->arithmetic->lanes && item < items; lane++, item++) {
            set->groups[lane] = &pass->groups[item / forms];
            set->forms[lane] = forms == 1 ? FIAT_MOD_N : item % forms;
            forest->trees[lane] = &set->groups[lane]->tree;
            ring->moduli[lane] = modulus_of(set->groups[lane], set->forms[lane]);
            ring->prepared[lane] = set->groups[lane]->family->prepared[set->forms[lane]];
        }
        ring->used_lanes = lane;
        ring->arithmetic->enter(ring);
        step(pass, set);
        cb_wipe(forest->numbers, fiat_forest_numbers(pass->size) * ring->number_bytes);
        ring->arithmetic->leave(ring);
    }
}

static void reduce_leaves(struct fiat_pass *pass, struct lane_set *set) {
    for (size_t leaf = 0; leaf < pass->size; leaf++) {
        load(set, fiat_forest_v(&set->forest, 1), leaf, true);
        store(set, leaf, fiat_forest_v(&set->forest, 1));
    }
}

static void raise_whole(struct lane_set *set, size_t value) {
    load(set, fiat_forest_v(&set->forest, 1), value, true);
    take_root(set);
    store(set, value, fiat_forest_m(&set->forest, 1));
}

static void answer_singly(struct fiat_pass *pass, struct lane_set *set) {
    (void)pass;
    raise_whole(set, 0);
}

static void raise_root(struct fiat_pass *pass, struct lane_set *set) {
    (void)pass;
    raise_whole(set, ROOT);
}

static void combine(struct fiat_pass *pass, size_t first_value, size_t values) {
    for (struct group_state *group = pass->groups; group < pass->groups + pass->count; group++) {
        for (size_t value = first_value; value < first_value + values; value++) {
            limb(*forms)[FIAT_MAX_LIMBS] = group->values[value];
            fiat_combine(forms[FIAT_MOD_N], forms[FIAT_MOD_P], forms[FIAT_MOD_Q], group->family);
        }
    }
}

static void run_trees_by_prime(struct fiat_pass *pass, struct lane_set *set) {
    percolate_up(set, pass->size);
    take_root(set);
    percolate_down(set, pass->size);
}

/* Fiat's original method: the tree is modulo n, and only the root is taken modulo the primes. */
static void run_trees_by_n(struct fiat_pass *pass, struct lane_set *set) {
    percolate_up(set, pass->size);
    store(set, ROOT, fiat_forest_v(&set->forest, 1));
    for_each_lane(pass, &pass->by_prime, raise_root);
    combine(pass, ROOT, 1);
    load(set, fiat_forest_m(&set->forest, 1), ROOT, false);
    percolate_down(set, pass->size);
}

/* ---- Steps on one group */

/* A residue of 0 would make every product above it 0, so 1 goes through the tree in its place. */
static void replace_zeros(struct group_state *group, size_t leaves) {
    for (size_t leaf = 0; leaf < leaves; leaf++) {
        for (size_t prime = 0; prime < FIAT_PRIMES; prime++) {
            limb *residue = group->values[leaf][prime], any_bits = 0;
            for (size_t i = 0; i < group->family->moduli[prime].limbs; i++) {
                any_bits |= residue[i];
            }
            group->was_zero[leaf][prime] = limb_mask_if_zero(any_bits);
            residue[0] |= group->was_zero[leaf][prime] & 1;
        }
    }
}

static void restore_zeros(struct group_state *group, size_t leaves) {
    for (size_t leaf = 0; leaf < leaves; leaf++) {
        for (size_t prime = 0; prime < FIAT_PRIMES; prime++) {
            group->values[leaf][prime][0] &= ~group->was_zero[leaf][prime]; /* the root of 1 is 1 */
        }
    }
}

static void begin_group(struct fiat_pass *pass, struct group_state *group,
                        struct fiat_job *const jobs[]) {
    const struct fiat_key *keys[FIAT_MAX_GROUP] = {jobs[0]->key};
    unsigned exponents[FIAT_MAX_GROUP] = {0};
    for (size_t job = 0; job < pass->size; job++) {
        keys[job] = jobs[job]->key;
        exponents[job] = keys[job]->small_exponent;
    }
    const struct fiat_family *family = group->family = keys[0]->family;
    fiat_tree_plan(&group->tree, exponents, pass->size,
                   pass->by_prime.forest.improvements.reordering);
    for (size_t leaf = 0; leaf < pass->size; leaf++) {
        const cb_bytes in = {jobs[group->tree.job_at_leaf[leaf]]->in, family->name.len};
        limbs_read(group->values[leaf][FIAT_MOD_N], in);
    }
    for (size_t prime = 0; prime < FIAT_PRIMES; prime++) {
        limb *exponent = group->values[ROOT_EXPONENT][prime];
        if (pass->size > 1) {
            fiat_root_exponent(exponent, keys, pass->size, prime);
        } else {
            memcpy(exponent, keys[0]->d[prime], sizeof keys[0]->d[prime]);
        }
    }
}

static void finish_group(struct group_state *group, struct fiat_job *const jobs[], size_t leaves) {
    for (size_t leaf = 0; leaf < leaves; leaf++) {
        limbs_write(group->values[leaf][FIAT_MOD_N], jobs[group->tree.job_at_leaf[leaf]]->out,
                    group->family->name.len);
    }
    cb_wipe(group->values, leaves * sizeof group->values[0]);
    cb_wipe(group->values + ROOT, (VALUES - ROOT) * sizeof group->values[0]);
    cb_wipe(group->was_zero, sizeof group->was_zero);
}

static unsigned answer_together(struct fiat_pass *pass) {
    const bool by_prime = pass->by_prime.forest.improvements.tree_per_prime;
    for_each_lane(pass, &pass->by_prime, reduce_leaves);
    for (size_t i = 0; i < pass->count; i++) {
        replace_zeros(&pass->groups[i], pass->size);
    }
    if (by_prime) {
        for_each_lane(pass, &pass->by_prime, run_trees_by_prime);
    } else {
        combine(pass, 0, pass->size);
        for_each_lane(pass, &pass->by_n, run_trees_by_n);
        for_each_lane(pass, &pass->by_prime, reduce_leaves);
    }
    for (size_t i = 0; i < pass->count; i++) {
        restore_zeros(&pass->groups[i], pass->size);
    }
    return (by_prime ? &pass->by_prime : &pass->by_n)->forest.inversions;
}

unsigned fiat_pass_run(struct fiat_pass *pass, const struct fiat_group *groups, size_t count,
                       size_t size) {
    unsigned inversions = 0;
    pass->count = count;
    pass->size = size;
    for (size_t i = 0; i < count; i++) {
        begin_group(pass, &pass->groups[i], groups[i].jobs);
    }
    if (size == 1) {
        for_each_lane(pass, &pass->by_prime, answer_singly);
    } else {
        inversions = answer_together(pass);
    }
    combine(pass, 0, size);
    for (size_t i = 0; i < count; i++) {
        finish_group(&pass->groups[i], groups[i].jobs, size);
    }
    return inversions;
}
