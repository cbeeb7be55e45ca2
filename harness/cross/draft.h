/* A batch as it is invented: inputs only. The oracle's answers turn it into cases. */
#ifndef HARNESS_CROSS_DRAFT_H
#define HARNESS_CROSS_DRAFT_H

#include "harness/check/candidate.h"
#include "harness/util/prng.h"

/* GCM decryption is drafted as the encryption that it undoes, and a tag has only its length. A
 * `status` of CB_AUTH_FAILED asks for the tag to be spoilt. */
struct draft {
    cb_op op;
    uint64_t round; /* how many of its kind came before. Round 0 is cheap, and the most telling. */
    struct prng prng;
    struct vector_case *jobs;
    size_t count;
    size_t essential; /* the first jobs, without which the batch loses its point; at least one */
    struct arena arena;
};

/* A job that is in place or not, and aligned or not, by chance. It may move at the next call. */
struct vector_case *draft_add(struct draft *draft, const cb_key_material *key);
const cb_key_material *draft_key(struct draft *draft, cb_key_material material);
void draft_free(struct draft *draft);

/* From `low` to `high`, both included. */
static inline uint64_t draft_between(struct draft *draft, uint64_t low, uint64_t high) {
    return low + prng_next(&draft->prng) % (high - low + 1);
}

static inline bool draft_one_in(struct draft *draft, uint64_t chances) {
    return draft_between(draft, 1, chances) == 1;
}

#define DRAFT_PICK(draft, array) ((array)[draft_between(draft, 0, COUNT_OF(array) - 1)])

uint8_t *draft_random_bytes(struct draft *draft, size_t len);

/* Makes cases of drafted jobs, in `arena`. NULL, with the reason, if the oracle fails. */
const struct vector_case *const *draft_settle(struct candidate *oracle,
                                              const struct vector_case *jobs, size_t count,
                                              struct arena *arena, cb_error *error);

#endif
