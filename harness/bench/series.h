/* One backend at one point: its slices so far, and whether it is still being measured. */
#ifndef HARNESS_BENCH_SERIES_H
#define HARNESS_BENCH_SERIES_H

#include "harness/bench/figures.h"

/* Slices that follow each other on one CPU, at most one of each backend. Their ratios hardly depend
 * on what else that core is doing. */
struct lap {
    uint64_t number;
    uint64_t cpu; /* ANY_CPU until its first slice has run */
};

struct series {
    struct worker *worker;
    const cb_info *info;
    struct bench_point point;
    json_t *results;

    bool running; /* it has the operation, and has not been dropped */
    bool hung;
    bool lacked_resources; /* the machine's fault, and not the backend's */
    bool loaded;           /* the worker holds this point's batch */
    bool warm;
    double slice_seconds; /* to aim at */
    uint64_t slice_batches;
    double batch_seconds, spent_seconds; /* of wall time, whatever its clock */
    double allowed_seconds;              /* for a request, if it needs more than the time-out */
    struct samples samples;
};

void series_init(struct series *series, struct worker *worker, const struct bench_point *point,
                 double slice_seconds, json_t *results);

static inline bool series_is_measured(const struct series *series) {
    return series->info->clock == CB_CLOCK_MEASURED;
}

/* Its worker has been replaced by a new process. */
void series_renew(struct series *series);

/* Records why it gets no figure. */
void series_drop(struct series *series, bool failed, const char *reason);

/* Runs one slice, which becomes a sample unless it only served to find the slice's length. */
void series_take_turn(struct series *series, const struct bench_request *request,
                      struct worker *oracle, struct whole_core *core, struct lap *lap);

/* Its entry for "measurements", or NULL if it has no figure. */
json_t *series_describe(const struct series *series, const struct whole_core *core);

#endif
