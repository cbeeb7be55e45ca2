/* Learns how fast a backend is, so that no batch runs much longer than intended. */
#ifndef HARNESS_CHECK_PACE_H
#define HARNESS_CHECK_PACE_H

#include "harness/formats/vector_case.h"

#define MAX_ALGORITHMS 32

/* What is known of one backend at one algorithm. Work is in the units of case_work. */
struct pace {
    uint32_t algorithm;
    uint32_t batches; /* that taught something */
    double spent_seconds;
    double seconds_per_work; /* of the last batch, its overhead included */
    double quickest_seconds; /* of any batch: a bound on the overhead */
    double last_work;
};

/* Zeroed at first. */
struct paces {
    struct pace items[MAX_ALGORITHMS];
};

struct pace *pace_of(struct paces *paces, cb_op op);

/* Roughly proportional to the time that a case takes, among those of one algorithm. */
double case_work(const struct vector_case *c);

/* `work` counts only the cases that the backend really computed. */
void pace_learn(struct pace *pace, double work, double seconds);

/* Errs on the long side; 0 while nothing is known. */
double pace_predict(const struct pace *pace, double work);

/* The work for a next batch of about `seconds`. It starts at nothing and grows by steps. */
double pace_allowance(const struct pace *pace, double seconds);

#endif
