/* The cases of a check, in the seeded order in which a slow backend samples them. */
#ifndef HARNESS_CHECK_PLAN_H
#define HARNESS_CHECK_PLAN_H

#include "harness/formats/vector_case.h"

struct planned_case {
    const struct vector_case *vector;
    const char *source;
    uint32_t file;    /* counts the sources */
    uint32_t weight;  /* the order of magnitude of its work: 0 for most */
    uint32_t batch;   /* counts the batches that files dictate; otherwise 0 */
    uint64_t turn[3]; /* its place in its group, its group's in the file, and a lot */
};

/* Cases that may share a batch, and are sampled together. Any start of a stratum is spread over its
 * files, then its groups. */
struct stratum {
    cb_op op;
    bool is_chained;
    bool is_one_batch;
    bool opens_op;       /* the lightest stratum of an operation that `cipherbed list` names */
    const size_t *order; /* indices of cases */
    size_t count;
};

/* Zeroed at first. */
struct plan {
    struct planned_case *cases; /* by file, then operation, then line */
    size_t count;
    uint32_t files, batches;
    struct stratum *strata; /* by operation, then weight; cases out of scope are in none */
    size_t stratum_count;
    size_t *order;
};

/* Adds the cases of one file. They and `source` must outlive the plan. */
void plan_add(struct plan *plan, const char *source, const struct vector_case *const *cases,
              size_t count);

/* Forms the strata, once every file has been added. */
void plan_draw(struct plan *plan, uint64_t seed);
void plan_free(struct plan *plan);

#endif
