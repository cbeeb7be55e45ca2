/* Which requests to answer together, and when to stop waiting: section 4 of Shacham and Boneh. It
 * does no arithmetic, allocates nothing and reads no clock. Zeroed structs are empty. */
#ifndef BACKENDS_FIAT_SCHEDULER_H
#define BACKENDS_FIAT_SCHEDULER_H

#include "backends/fiat/tree.h"

enum { FIAT_QUEUES = FIAT_MAX_SMALL_EXPONENT / 2 + 1 };

struct fiat_request {
    struct fiat_queues *queues;
    unsigned exponent; /* small and odd, or 0 if the request can join no group */

    /* Set by the scheduler. */
    uint64_t serial, arrival;
    struct fiat_request *next_in_queue, *older, *newer;
};

struct fiat_queue {
    struct fiat_request *head, *tail;
};

/* The requests for one modulus. */
struct fiat_queues {
    struct fiat_queue by_exponent[FIAT_QUEUES];
    struct fiat_queue *heap[FIAT_QUEUES]; /* those that are not empty, the oldest head on top */
    size_t heap_size;
    bool is_candidate;
    struct fiat_queues *next_candidate;
};

struct fiat_scheduler {
    size_t group_size; /* at most FIAT_MAX_GROUP */
    uint64_t timeout;  /* on the caller's clock */

    uint64_t serials;
    struct fiat_request *oldest, *newest; /* of all that wait for a group */
    struct fiat_queue ungroupable;
    struct fiat_queues *first_candidate, *last_candidate; /* moduli that may have a group */
    bool is_mid_turn; /* the first candidate has given one group, and may give a second */
};

/* `now` never goes back. */
void fiat_schedule(struct fiat_scheduler *scheduler, struct fiat_request *request, uint64_t now);

/* Takes the oldest heads of one modulus whose exponents are coprime, if there are enough. */
bool fiat_take_group(struct fiat_scheduler *scheduler, struct fiat_request *group[]);

/* Whether a request is to be done singly: it can join no group, or has waited out the timeout. */
bool fiat_single_is_due(const struct fiat_scheduler *scheduler, uint64_t now);

/* The next request to be done singly, due or not, or NULL. fiat_take_single removes it. Call that
 * only if fiat_take_group has found nothing since the last arrival. */
struct fiat_request *fiat_next_single(const struct fiat_scheduler *scheduler);
void fiat_take_single(struct fiat_scheduler *scheduler);

#endif
