/* A run in progress, which goes round its points. run.c shares this with paired.c. */
#ifndef HARNESS_BENCH_VISITS_H
#define HARNESS_BENCH_VISITS_H

#include "harness/bench/leads.h"
#include "harness/bench/run.h"
#include "harness/bench/series.h"
#include "harness/util/prng.h"

/* A point's series, one for each worker, and its workload. */
struct point_run {
    struct bench_point point;
    struct series *series;
    struct bench_request request;
    struct arena arena;
    struct gate_point gate; /* in a paired run */
    bool kept;              /* the workload, between visits */
};

struct bench_run {
    const struct bench_plan *plan;
    struct point_run *points;
    bool *hung; /* for each worker; it gets no further turn, which might hang as long */
    struct whole_core core;
    struct lap lap;
    struct prng prng;
    size_t pairs; /* points at which both sides of a paired run are measured */
    json_t *floor_readings;
    uint64_t start_ns, floors_ns, renewed_ns, kept_bytes;
    double share_seconds;   /* of one point */
    double renewal_seconds; /* that the latest took */
};

/* Loads the point and gives its backends their turns. Fails only if the oracle does. */
bool visit(struct bench_run *run, struct point_run *at, cb_error *error);
void take_turn(struct bench_run *run, struct point_run *at, struct series *series);
void renew_workers(struct bench_run *run);

/* Whether another visit fits into a run of so many seconds. */
bool has_time(const struct bench_run *run, double seconds);

/* For a paired run: whether both sides are still being measured there, the turns of one visit, and
 * all the visits after the first. */
bool is_pair(const struct bench_run *run, const struct point_run *at);
void take_paired_turns(struct bench_run *run, struct point_run *at);
bool revisit_pairs(struct bench_run *run, cb_error *error);

#endif
