/* Learns how fast a backend is, so that no batch runs much longer than intended. */
#ifndef HARNESS_CHECK_PACE_H
#define HARNESS_CHECK_PACE_H

#include "harness/check/execute.h"

/* What is known of one backend at one algorithm. Work is in the units of case_work. */
struct pace {
    struct pace *next;
    uint32_t algorithm;
    uint32_t crashes, hangs;
    bool has_failed;  /* in `cross`, which then stops testing it */
    uint32_t batches; /* that taught something */
    double spent_seconds;
    double seconds_per_work; /* of the last batch, its overhead included */
    double quickest_seconds; /* of any batch: a bound on the overhead */
    double last_work;
};

/* Finds it in a list that starts as NULL, or adds it. They last as long as the program. */
struct pace *pace_of(struct pace **list, cb_op op);

/* `work` counts only the cases that the backend really computed. */
void pace_learn(struct pace *pace, double work, double seconds);

/* Errs on the long side; 0 while nothing is known. */
double pace_predict(const struct pace *pace, double work);

/* The work for a next batch of about `seconds`. It starts at nothing and grows by steps. */
double pace_allowance(const struct pace *pace, double seconds);

#endif
