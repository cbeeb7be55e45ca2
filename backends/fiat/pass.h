/* One pass over the lanes: a few groups of jobs, each answered with one full exponentiation. */
#ifndef BACKENDS_FIAT_PASS_H
#define BACKENDS_FIAT_PASS_H

#include "backends/fiat/keys.h"
#include "backends/fiat/percolate.h"

/* `in` is below n. Both are big-endian and as long as n, and they may coincide. */
struct fiat_job {
    const struct fiat_key *key;
    const uint8_t *in;
    uint8_t *out;
};

/* Jobs of one family whose small exponents are coprime, or any one job. */
struct fiat_group {
    struct fiat_job *jobs[FIAT_MAX_GROUP];
};

struct fiat_pass;

/* NULL if memory runs out. */
struct fiat_pass *fiat_pass_new(const struct fiat_arithmetic *arithmetic,
                                struct fiat_improvements improvements);
void fiat_pass_free(struct fiat_pass *pass);

/* How many groups of `size` jobs fill the lanes; at most FIAT_MAX_LANES. */
size_t fiat_pass_capacity(const struct fiat_pass *pass, size_t size);

/* Whether groups with these jobs may be in the same pass. */
bool fiat_jobs_match(const struct fiat_job *a, const struct fiat_job *b);

/* `size` is 1, 2, 4 or 8. Returns the inversions in each tree. */
unsigned fiat_pass_run(struct fiat_pass *pass, const struct fiat_group *groups, size_t count,
                       size_t size);

#endif
