#include "harness/check/plan.h"

#include <stdlib.h>

#include "harness/check/execute.h"
#include "harness/util/prng.h"

#define LIGHT_WORK 8192
#define WEIGHT_STEP 16

static int compare_keys(const uint64_t *a, const uint64_t *b, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (a[i] != b[i]) {
            return a[i] < b[i] ? -1 : 1;
        }
    }
    return 0;
}

static int by_op_and_place(const void *left, const void *right) {
    const struct vector_case *a = ((const struct planned_case *)left)->vector;
    const struct vector_case *b = ((const struct planned_case *)right)->vector;
    return compare_keys((uint64_t[]){a->op, (uintptr_t)a}, (uint64_t[]){b->op, (uintptr_t)b}, 2);
}

static uint32_t weight_of(const struct vector_case *c) {
    uint32_t weight = 0;
    if (!c->skip) {
        for (uint64_t work = (uint64_t)case_work(c); work > LIGHT_WORK; work /= WEIGHT_STEP) {
            weight++;
        }
    }
    return weight;
}

void plan_add(struct plan *plan, const char *source, const struct vector_case *const *cases,
              size_t count) {
    const struct vector_case *batched = NULL; /* the last such; a malformed case may come between */
    for (size_t i = 0; i < count; i++) {
        plan->batches += cases[i]->in_batch && (!batched || batched->group != cases[i]->group);
        batched = cases[i]->in_batch ? cases[i] : batched;
        plan->cases = grow(plan->cases, plan->count, sizeof *plan->cases);
        plan->cases[plan->count++] =
            (struct planned_case){.vector = cases[i],
                                  .source = source,
                                  .file = plan->files,
                                  .weight = cases[i]->in_batch ? 0 : weight_of(cases[i]),
                                  .batch = cases[i]->in_batch ? plan->batches : 0};
    }
    if (count > 0) {
        qsort(plan->cases + plan->count - count, count, sizeof *plan->cases, by_op_and_place);
    }
    plan->files++;
}

static uint64_t stratum_key(const struct planned_case *c) {
    return (uint64_t)c->vector->op << 32 | c->batch << 5 | c->weight << 1 | c->vector->is_chained;
}

static uint64_t lot(uint64_t seed, uint64_t file, uint64_t number) {
    struct prng prng = {seed};
    prng.state = prng_next(&prng) ^ (file << 32 | number);
    return prng_next(&prng);
}

static int by_group(const void *left, const void *right, void *cases) {
    const struct planned_case *a = (struct planned_case *)cases + *(const size_t *)left;
    const struct planned_case *b = (struct planned_case *)cases + *(const size_t *)right;
    return compare_keys((uint64_t[]){stratum_key(a), a->file, a->turn[1], a->turn[2]},
                        (uint64_t[]){stratum_key(b), b->file, b->turn[1], b->turn[2]}, 4);
}

static int by_turn(const void *left, const void *right, void *cases) {
    const struct planned_case *a = (struct planned_case *)cases + *(const size_t *)left;
    const struct planned_case *b = (struct planned_case *)cases + *(const size_t *)right;
    const int order = compare_keys((uint64_t[]){stratum_key(a)}, (uint64_t[]){stratum_key(b)}, 1);
    return order ? order : compare_keys(a->turn, b->turn, COUNT_OF(a->turn));
}

/* Turns the lots of groups and cases into places. */
static void number_turns(struct plan *plan, size_t count) {
    qsort_r(plan->order, count, sizeof *plan->order, by_group, plan->cases);
    const struct planned_case *last = NULL;
    for (size_t i = 0; i < count; i++) {
        struct planned_case *c = &plan->cases[plan->order[i]];
        const bool same_file = last && stratum_key(last) == stratum_key(c) && last->file == c->file;
        const bool same_group = same_file && last->vector->group == c->vector->group;
        c->turn[0] = same_group ? last->turn[0] + 1 : 0;
        c->turn[1] = same_file ? last->turn[1] + !same_group : 0;
        last = c;
    }
    qsort_r(plan->order, count, sizeof *plan->order, by_turn, plan->cases);
}

static bool is_listed(cb_op op) {
    uint32_t i = 0;
    while (cb_op_at(i) && cb_op_at(i) != op) {
        i++;
    }
    return cb_op_at(i) == op;
}

void plan_draw(struct plan *plan, uint64_t seed) {
    size_t count = 0;
    plan->order = xcalloc(plan->count, sizeof *plan->order);
    for (size_t i = 0; i < plan->count; i++) {
        struct planned_case *c = &plan->cases[i];
        if (!c->vector->skip) {
            c->turn[1] = lot(seed, c->file, c->vector->group);
            c->turn[2] = lot(~seed, 0, i);
            plan->order[count++] = i;
        }
    }
    number_turns(plan, count);
    for (size_t i = 0; i < count; i++) {
        const struct planned_case *c = &plan->cases[plan->order[i]];
        const struct planned_case *last = i ? &plan->cases[plan->order[i - 1]] : NULL;
        if (!last || stratum_key(last) != stratum_key(c)) {
            const cb_op op = c->vector->op;
            plan->strata = grow(plan->strata, plan->stratum_count, sizeof *plan->strata);
            plan->strata[plan->stratum_count++] =
                (struct stratum){.op = op,
                                 .is_chained = c->vector->is_chained,
                                 .is_one_batch = c->batch != 0,
                                 .opens_op = (!last || last->vector->op != op) && is_listed(op),
                                 .order = plan->order + i};
        }
        plan->strata[plan->stratum_count - 1].count++;
    }
}

void plan_free(struct plan *plan) {
    free(plan->cases);
    free(plan->strata);
    free(plan->order);
}
