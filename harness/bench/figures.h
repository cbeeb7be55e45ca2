/* From a backend's slices to its entry in the result file. */
#ifndef HARNESS_BENCH_FIGURES_H
#define HARNESS_BENCH_FIGURES_H

#include <jansson.h>

#include "harness/bench/workload.h"

/* One slice, for one batch. `cycles` are of the clock that the backend declares; 0 is unknown. */
struct sample {
    double seconds, cycles, device_seconds;
};

/* Zeroed at first. */
struct samples {
    struct sample *items;
    size_t count;
    uint64_t batches;
    cb_report counters; /* the sum over those batches */
    struct arena names;
};

void samples_add(struct samples *samples, const cb_info *info, const struct slice *slice);
void samples_free(struct samples *samples);

/* The members that say what was run, which measurements and their absences share. */
json_t *describe_point(const char *spec, const struct bench_point *point);

/* There is at least one sample. */
json_t *describe_measurement(const char *spec, const cb_info *info, const struct bench_point *point,
                             const struct samples *samples);

#endif
