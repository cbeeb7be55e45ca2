/* A run in progress, and one visit to one of its points. */
#ifndef HARNESS_BENCH_VISITS_H
#define HARNESS_BENCH_VISITS_H

#include "harness/bench/leads.h"
#include "harness/bench/series.h"
#include "harness/util/prng.h"

#define ENOUGH_PROCESSES 4 /* with undisturbed slices, for a figure and its lead */

/* A point's series, one for each worker, and its workload. */
struct point_run {
    struct bench_point point;
    struct series *series;
    struct bench_request request;
    struct arena arena;
    struct gate_point gate; /* in a paired run */
    size_t visits;
    bool kept; /* the workload, between visits */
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

/* Makes the point's series, and drops those that are not to run. */
void start_point(struct bench_run *run, size_t at);

double visit_seconds(const struct bench_run *run);

/* Whether another visit fits into a run of so many seconds. */
bool has_time(const struct bench_run *run, double seconds);

bool wants_turn(const struct bench_run *run, const struct point_run *at, size_t worker,
                double seconds_left);
struct series *next_in_turn(const struct bench_run *run, const struct point_run *at,
                            double seconds_left);
void take_turn(struct bench_run *run, struct point_run *at, struct series *series);

/* Gives the backends their turns in one visit. take_turns shares the time evenly. */
typedef void turn_taking(struct bench_run *run, struct point_run *at);
turn_taking take_turns;

/* Fails only if the oracle does. */
bool visit(struct bench_run *run, struct point_run *at, turn_taking *turns, cb_error *error);

void renew_workers(struct bench_run *run);

#endif
