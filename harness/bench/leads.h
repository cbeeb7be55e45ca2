/* One backend's speed over another's, from the ratios of slices that followed each other on one
 * CPU. A process's place in memory biases all its slices alike, so the independent values are not
 * slices but rounds: one ratio for each generation of workers. */
#ifndef HARNESS_BENCH_LEADS_H
#define HARNESS_BENCH_LEADS_H

#include "harness/bench/figures.h"

#define ROUNDS_FOR_LEAD 6 /* the fewest that give a 95% interval */

struct lead {
    double ratio;     /* the median of the rounds */
    double low, high; /* each 0 if there are too few rounds for it */
    size_t rounds;
    bool shared; /* too few pairs of slices had the core to themselves, so this is of all */
};

/* What a measurement is ranked by: ops/s, or for a model its cycles, since its frequency may be
 * nominal. It is 0 for NULL, and for a measurement that is not ranked. */
double speed_of(const json_t *measurement);

/* Its interval covers the ratio on a whole core, with 95% confidence. */
struct lead lead_of(const struct samples *own, const struct samples *other,
                    const struct whole_core *core);
struct lead lead_reversed(struct lead lead);

/* Without an interval, the ratio is that of the two figures. */
void describe_lead(json_t *measurement, const json_t *rival, struct lead lead);

/* Asks, at so many points, whether the new side takes longer by more than a fraction. */
struct gate {
    double threshold;
    size_t points;
};

/* Whether a whole interval has lain on one side of the threshold. */
enum settled { UNSETTLED, SETTLED_IF_SHARED, SETTLED };

/* What is known of one point. Zeroed at first. */
struct gate_point {
    struct lead lead; /* of the new side */
    enum settled settled;
};

/* Takes in the rounds so far. However often that is done, there is at most a 5% chance that `high`
 * is too low at any point at all, and likewise that `low` is too high at a given one. */
void gate_update(struct gate gate, struct gate_point *point, const struct samples *new,
                 const struct samples *old, const struct whole_core *core);

#endif
