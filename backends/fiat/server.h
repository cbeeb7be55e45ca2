/* The loop of the paper's Figure 2, one turn at a time: the scheduler chooses, and a pass answers.
 */
#ifndef BACKENDS_FIAT_SERVER_H
#define BACKENDS_FIAT_SERVER_H

#include "backends/fiat/pass.h"

/* What has become of a caller's jobs. A group counts for its oldest member's caller. */
struct fiat_tally {
    uint64_t grouped_jobs, single_jobs, groups, inversions;
};

struct fiat_order {
    struct fiat_request request; /* first, so that a request leads to its order */
    struct fiat_job job;
    struct fiat_tally *tally;
};

/* With a group size of 1, every job is done singly and none waits. */
struct fiat_server {
    struct fiat_scheduler scheduler;
    struct fiat_pass *pass;
};

/* The order has its job and tally, and stays where it is until the tally has counted it. */
void fiat_server_accept(struct fiat_server *server, struct fiat_order *order, uint64_t now);

/* Fills the lanes once: with groups if there are any, and otherwise with single jobs if one is due
 * or the caller is `impatient`. Returns whether there was anything to do. */
bool fiat_server_turn(struct fiat_server *server, uint64_t now, bool impatient);

#endif
