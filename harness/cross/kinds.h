/* The kinds of batch that `cross` invents. Each aims at a fault that test vectors tend to miss. */
#ifndef HARNESS_CROSS_KINDS_H
#define HARNESS_CROSS_KINDS_H

#include "harness/core/ops.h"
#include "harness/cross/draft.h"

struct kind {
    const char *name;
    bool (*suits)(const struct algorithm *algorithm);
    void (*invent)(struct draft *draft);
    double share;  /* of the time, against the other kinds */
    bool any_size; /* modexp: also moduli of a few bits */
    bool is_vast;  /* run only once, and only on a backend that has the time */
};

extern const struct kind kinds[];
extern const size_t kind_count;

/* A count of jobs next to some backend's number of lanes. Later rounds reach further. */
size_t lane_batch_size(struct draft *draft, size_t at_most);

/* How many jobs to draft for a queue, and then their division into submitted batches, among which
 * a few are run. The first two are submitted apart. */
size_t queue_size(struct draft *draft);
void queue_jobs(struct draft *draft);

/* messages.c */
void invent_messages(struct draft *draft);
void invent_lengths(struct draft *draft);
void invent_message_lanes(struct draft *draft);
void invent_buffers(struct draft *draft);
void invent_long_message(struct draft *draft);
void invent_counter_carries(struct draft *draft);
void invent_counter_wraps(struct draft *draft);
void invent_iv_lengths(struct draft *draft);
void invent_tags(struct draft *draft);
void invent_hmac_keys(struct draft *draft);
void invent_vast_hash(struct draft *draft);
void invent_queued_messages(struct draft *draft);

/* powers.c */
void invent_powers(struct draft *draft);
void invent_power_lanes(struct draft *draft);
void invent_prime_shapes(struct draft *draft);
void invent_shared_modulus(struct draft *draft);
void invent_edge_inputs(struct draft *draft);
void invent_leading_zeros(struct draft *draft);
void invent_exponents(struct draft *draft);
void invent_even_moduli(struct draft *draft);
void invent_limb_carries(struct draft *draft);
void invent_zero_powers(struct draft *draft);
void invent_uneven_carries(struct draft *draft);
void invent_queued_powers(struct draft *draft);

#endif
