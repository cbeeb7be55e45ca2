/* One backend at one point: its slices so far, and whether it is still in. */
#ifndef HARNESS_BENCH_ENTRANT_H
#define HARNESS_BENCH_ENTRANT_H

#include "harness/bench/figures.h"

struct entrant {
    struct worker *worker;
    const cb_info *info;
    struct bench_point point;
    json_t *results;

    bool running; /* it has the operation, and has not been withdrawn */
    bool hung;
    bool lacked_resources; /* the machine's fault, and not the backend's */
    bool loaded;           /* the worker holds this point's batch */
    bool warm;
    uint64_t slice_batches;
    double batch_seconds, spent_seconds; /* of wall time, whatever its clock */
    double allowed_seconds;              /* for a request, if it needs more than the time-out */
    struct samples samples;
};

void entrant_init(struct entrant *entrant, struct worker *worker, const struct bench_point *point,
                  json_t *results);

static inline bool entrant_is_measured(const struct entrant *entrant) {
    return entrant->info->clock == CB_CLOCK_MEASURED;
}

/* Its worker has been replaced by a new process. */
void entrant_renew(struct entrant *entrant);

/* Records why it gets no figure. */
void entrant_withdraw(struct entrant *entrant, bool failed, const char *reason);

/* Runs one slice, which becomes a sample unless it only served to find the slice's length. */
void entrant_take_turn(struct entrant *entrant, const struct bench_request *request,
                       struct workload_source *source, struct whole_core *core);

/* Records its figure, if it has one, and frees it. */
void entrant_finish(struct entrant *entrant, const struct whole_core *core);

#endif
