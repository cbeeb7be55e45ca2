/* From a backend's slices to its entry in the result file. */
#ifndef HARNESS_BENCH_FIGURES_H
#define HARNESS_BENCH_FIGURES_H

#include <jansson.h>

#include "harness/bench/workload.h"

/* One slice, for one batch. `cycles` are of the clock that the backend declares; 0 is unknown. */
struct sample {
    double seconds, cycles, device_seconds;
    uint64_t issue_width;
};

/* The widest issue that a run has seen, which is taken for that of a core that is not shared. The
 * few very widest are set aside, in case a calibration was off. Zeroed at first. */
struct whole_core {
    uint64_t widest[5]; /* descending */
};

void whole_core_note(struct whole_core *core, const struct slice *slice);

/* Zeroed at first. */
struct samples {
    struct sample *items;
    size_t count;
    uint64_t batches;
    cb_report counters; /* the sum over those batches */
    struct arena names;
};

void samples_add(struct samples *samples, const cb_info *info, const struct slice *slice);
size_t samples_undisturbed(const struct samples *samples, const struct whole_core *core);
void samples_free(struct samples *samples);

/* The members that say what was run, which measurements and their absences share. */
json_t *describe_point(const char *spec, const struct bench_point *point);

/* There is at least one sample. Disturbed ones are dropped, if enough others are left. */
json_t *describe_measurement(const char *spec, const cb_info *info, const struct bench_point *point,
                             struct samples *samples, const struct whole_core *core);

#endif
