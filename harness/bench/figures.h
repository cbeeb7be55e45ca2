/* From a backend's slices to its entry in the result file. */
#ifndef HARNESS_BENCH_FIGURES_H
#define HARNESS_BENCH_FIGURES_H

#include <jansson.h>

#include "harness/bench/whole_core.h"
#include "harness/bench/workload.h"

/* The time of a slice, less any in which other processes had its CPU. */
static inline double seconds_of(const struct slice *slice) {
    return (double)(slice->wall_ns - slice->taken_ns) * 1e-9;
}

/* One slice, for one batch. `cycles` are of the clock that the backend declares; 0 is unknown. */
struct sample {
    double seconds, cycles, device_seconds, issue_width;
    uint64_t process; /* how many workers had been replaced before it */
    uint64_t lap;     /* slices of one lap followed each other on one CPU */
};

static inline double issue_width_of(const struct slice *slice) {
    return (double)slice->issue_width / 1000;
}

struct quantiles {
    double lowest_decile, lower_quartile, median, upper_quartile;
};

/* Sorts the values, of which there is at least one, and interpolates between neighbours. */
struct quantiles quantiles_of(double *values, size_t count);

/* Zeroed at first. */
struct samples {
    struct sample *items;
    size_t count;
    uint64_t batches;
    uint64_t process, lap; /* of the next sample */
    bool mixed_cores;
    cb_report counters; /* the sum over those batches */
    struct arena names;
};

void samples_add(struct samples *samples, const cb_info *info, const struct slice *slice);

/* Fewer slices than this cannot show how much a measured figure varies. */
#define MIN_SLICES 3

/* The slices that had the core to themselves, and the worker processes that they came from. */
struct undisturbed {
    size_t slices, processes;
    size_t all_processes; /* with those that had only disturbed slices */
    bool in_present_process;
};

struct undisturbed samples_undisturbed(const struct samples *samples,
                                       const struct whole_core *core);
void samples_free(struct samples *samples);

/* The members that say what was run, which measurements and their absences share. */
json_t *describe_point(const char *spec, const struct bench_point *point);

/* There is at least one sample. Disturbed ones are dropped, if enough others are left. */
json_t *describe_measurement(const char *spec, const cb_info *info, const struct bench_point *point,
                             const struct samples *all, const struct whole_core *core);

/* Times the instructions on the worker's machine once more, and updates the result file's
 * `instructions`. `history` is an object, empty at first, that keeps the readings. */
void instruction_costs_measure(struct worker *worker, json_t *history, json_t *results);

/* Gives a measurement its floor and, if it lies below that, the reason. */
void describe_floor(json_t *measurement, const json_t *instructions,
                    const struct bench_point *point);

#endif
