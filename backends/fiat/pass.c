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

/* A ring, and which form of which group's values each of its lanes holds. */
struct crew {
    struct fiat_forest forest;
    struct group_state *groups[FIAT_MAX_LANES];
    size_t forms[FIAT_MAX_LANES];
};

struct fiat_pass {
    struct crew by_prime, by_n;
    size_t count, size;
    struct group_state groups[FIAT_MAX_LANES];
};

static bool crew_init(struct crew *crew, const struct fiat_arithmetic *arithmetic,
                      struct fiat_improvements improvements) {
    const size_t bytes = fiat_forest_numbers(FIAT_MAX_GROUP) * arithmetic->max_number_bytes;
    void *numbers = NULL;
    const bool allocated = posix_memalign(&numbers, FIAT_NUMBER_ALIGNMENT, bytes) == 0;
    crew->forest.numbers = numbers;
    crew->forest.improvements = improvements;
    crew->forest.ring = arithmetic->new_ring();
    if (crew->forest.ring) {
        crew->forest.ring->arithmetic = arithmetic;
    }
    return allocated && crew->forest.ring;
}

struct fiat_pass *fiat_pass_new(const struct fiat_arithmetic *arithmetic,
                                struct fiat_improvements improvements) {
    struct fiat_pass *pass = calloc(1, sizeof *pass);
    if (pass && crew_init(&pass->by_prime, arithmetic, improvements) &&
        (improvements.tree_per_prime || crew_init(&pass->by_n, arithmetic, improvements))) {
        return pass;
    }
    fiat_pass_free(pass);
    return NULL;
}

/* Every run has wiped what it used. */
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

/* ---- Steps, for the lanes of one crew */

static void find_values(const struct crew *crew, size_t value, limb *found[]) {
    for (size_t lane = 0; lane < crew->forest.ring->used_lanes; lane++) {
        found[lane] = crew->groups[lane]->values[value][crew->forms[lane]];
    }
}

/* From the whole number, or else from the lane's own form. */
static void load(struct crew *crew, void *number, size_t value, bool whole) {
    struct fiat_ring *ring = crew->forest.ring;
    limb *values[FIAT_MAX_LANES];
    size_t limbs[FIAT_MAX_LANES];
    for (size_t lane = 0; lane < ring->used_lanes; lane++) {
        const size_t form = whole ? FIAT_MOD_N : crew->forms[lane];
        values[lane] = crew->groups[lane]->values[value][form];
        limbs[lane] = modulus_of(crew->groups[lane], form)->limbs;
    }
    ring->arithmetic->load(ring, number, values, limbs);
}

static void store(struct crew *crew, size_t value, const void *number) {
    limb *results[FIAT_MAX_LANES];
    find_values(crew, value, results);
    crew->forest.ring->arithmetic->store(crew->forest.ring, results, number);
}

/* The one full exponentiation. */
static void take_root(struct crew *crew) {
    struct fiat_forest *forest = &crew->forest;
    limb *exponents[FIAT_MAX_LANES];
    find_values(crew, ROOT_EXPONENT, exponents);
    forest->ring->arithmetic->power(forest->ring, fiat_forest_m(forest, 1),
                                    fiat_forest_v(forest, 1), exponents);
}

static void go_up(struct crew *crew, size_t leaves) {
    for (size_t leaf = 0; leaf < leaves; leaf++) {
        load(crew, fiat_forest_v(&crew->forest, leaves + leaf), leaf, false);
    }
    fiat_percolate_up(&crew->forest);
}

static void go_down(struct crew *crew, size_t leaves) {
    fiat_percolate_down(&crew->forest);
    for (size_t leaf = 0; leaf < leaves; leaf++) {
        store(crew, leaf, fiat_forest_m(&crew->forest, leaves + leaf));
    }
}

typedef void step_fn(struct fiat_pass *pass, struct crew *crew);

/* Runs a step on every group's residues, or on its whole numbers, filling the lanes each time. */
static void for_each_lane(struct fiat_pass *pass, struct crew *crew, step_fn *step) {
    struct fiat_forest *forest = &crew->forest;
    struct fiat_ring *ring = forest->ring;
    const size_t forms = crew == &pass->by_n ? 1 : FIAT_PRIMES, items = pass->count * forms;
    forest->leaves = pass->size;
    for (size_t item = 0; item < items;) {
        size_t lane = 0;
        for (; lane < ring->arithmetic->lanes && item < items; lane++, item++) {
            crew->groups[lane] = &pass->groups[item / forms];
            crew->forms[lane] = forms == 1 ? FIAT_MOD_N : item % forms;
            forest->trees[lane] = &crew->groups[lane]->tree;
            ring->moduli[lane] = modulus_of(crew->groups[lane], crew->forms[lane]);
            ring->prepared[lane] = crew->groups[lane]->family->prepared[crew->forms[lane]];
        }
        ring->used_lanes = lane;
        ring->arithmetic->enter(ring);
        step(pass, crew);
        cb_wipe(forest->numbers, fiat_forest_numbers(pass->size) * ring->number_bytes);
        ring->arithmetic->leave(ring);
    }
}

static void reduce_leaves(struct fiat_pass *pass, struct crew *crew) {
    for (size_t leaf = 0; leaf < pass->size; leaf++) {
        load(crew, fiat_forest_v(&crew->forest, 1), leaf, true);
        store(crew, leaf, fiat_forest_v(&crew->forest, 1));
    }
}

static void raise_whole(struct crew *crew, size_t value) {
    load(crew, fiat_forest_v(&crew->forest, 1), value, true);
    take_root(crew);
    store(crew, value, fiat_forest_m(&crew->forest, 1));
}

static void answer_singly(struct fiat_pass *pass, struct crew *crew) {
    (void)pass;
    raise_whole(crew, 0);
}

static void raise_root(struct fiat_pass *pass, struct crew *crew) {
    (void)pass;
    raise_whole(crew, ROOT);
}

static void combine(struct fiat_pass *pass, size_t first_value, size_t values) {
    for (struct group_state *group = pass->groups; group < pass->groups + pass->count; group++) {
        for (size_t value = first_value; value < first_value + values; value++) {
            limb(*forms)[FIAT_MAX_LIMBS] = group->values[value];
            fiat_combine(forms[FIAT_MOD_N], forms[FIAT_MOD_P], forms[FIAT_MOD_Q], group->family);
        }
    }
}

static void climb_by_prime(struct fiat_pass *pass, struct crew *crew) {
    go_up(crew, pass->size);
    take_root(crew);
    go_down(crew, pass->size);
}

/* Fiat's own way, in which the primes serve only at the root. */
static void climb_by_n(struct fiat_pass *pass, struct crew *crew) {
    go_up(crew, pass->size);
    store(crew, ROOT, fiat_forest_v(&crew->forest, 1));
    for_each_lane(pass, &pass->by_prime, raise_root);
    combine(pass, ROOT, 1);
    load(crew, fiat_forest_m(&crew->forest, 1), ROOT, false);
    go_down(crew, pass->size);
}

/* ---- Steps, for each group */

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
        for_each_lane(pass, &pass->by_prime, climb_by_prime);
    } else {
        combine(pass, 0, pass->size);
        for_each_lane(pass, &pass->by_n, climb_by_n);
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
