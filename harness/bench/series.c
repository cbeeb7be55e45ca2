#include "harness/bench/series.h"

#include <math.h>
#include <sys/param.h>

#include "harness/formats/results.h"
#include "harness/util/time.h"

#define MAX_GROWTH 256.0
#define MAX_SLICE_BATCHES 1e9
#define PART_BYTES 256
#define MAX_GUARDED_SLICE_SECONDS 0.1

void series_init(struct series *series, struct worker *worker, const struct bench_point *point,
                 double slice_seconds, json_t *results) {
    *series = (struct series){.worker = worker,
                              .info = worker_info(worker),
                              .point = *point,
                              .results = results,
                              .slice_seconds = slice_seconds,
                              .slice_batches = 1};
    series->running = cb_find_capability(series->info, point->op) != NULL;
    series->point.threads = series_is_measured(series) ? point->threads : 1;
    series->point.guarded |= has_guard(point->op) && guards_itself(series->info);
}

void series_renew(struct series *series) {
    series->warm = false;
    series->samples.process++;
}

void series_drop(struct series *series, bool failed, const char *reason) {
    json_t *entry = describe_point(worker_spec(series->worker), &series->point);
    json_put(entry, "failed", json_boolean(failed));
    json_put(entry, "reason", json_text(reason));
    results_add(series->results, "unmeasured", entry);
    series->running = false;
}

/* Loads the request unless the worker holds it, and then runs a slice. */
static enum worker_outcome run_slice(struct series *series, struct bench_request request,
                                     struct slice_request wanted, struct slice *slice,
                                     cb_error *error) {
    request.threads = series->point.threads;
    if (series->point.guarded && !guards_itself(series->info)) {
        request.work.flags = 0;
    }
    enum worker_outcome outcome = WORKER_OK;
    if (!series->loaded) {
        outcome = worker_bench_load(series->worker, &request, &slice->verdict, error);
    }
    if (outcome == WORKER_OK && slice->verdict.status == CB_OK) {
        const uint64_t start = now_ns();
        outcome = worker_bench_slice(series->worker, wanted, slice, error);
        series->spent_seconds += seconds_since(start);
    }
    series->loaded = outcome == WORKER_OK;
    return outcome;
}

/* A long message is of several parts, so that a trial can be of less than one job. */
static uint64_t parts_in_a_job(const struct bench_point *point) {
    const bool is_whole = !has_size(point->op) || point->size == SIZE_IMIX;
    return is_whole ? 1 : howmany(point->size, PART_BYTES);
}

struct trials {
    struct series *series;
    struct worker *oracle;
};

static bool try_smaller_point(struct worker *worker, uint64_t parts, void *context) {
    const struct trials *trials = context;
    struct bench_point point = trials->series->point;
    const uint64_t jobs = parts / parts_in_a_job(&point);
    point.batch = MAX(jobs, 1);
    point.size = jobs ? point.size : parts * PART_BYTES;
    struct arena arena = {0};
    struct bench_request request;
    struct slice slice = {0};
    const bool answered = workload_build(&point, trials->oracle, &arena, &request, NULL) &&
                          run_slice(trials->series, request, (struct slice_request){1, ANY_CPU},
                                    &slice, NULL) == WORKER_OK;
    trials->series->loaded = false;
    arena_free(&arena);
    (void)worker;
    return answered;
}

/* A worker's first slice is discarded, so it need not be a whole one. */
static uint64_t batches_wanted(const struct series *series) {
    return series->warm ? series->slice_batches : howmany(series->slice_batches, 8);
}

/* Drops the series unless the slice went well. */
static bool take_slice(struct series *series, const struct bench_request *request,
                       struct worker *oracle, uint64_t cpu, struct slice *slice) {
    const struct slice_request wanted = {batches_wanted(series), cpu};
    cb_error error;
    worker_lengthen_timeout(series->worker, series->allowed_seconds);
    enum worker_outcome outcome = run_slice(series, *request, wanted, slice, &error);
    if (outcome == WORKER_HUNG) {
        const uint64_t parts = series->point.batch * parts_in_a_job(&series->point);
        series->allowed_seconds = worker_time_needed(series->worker, parts, try_smaller_point,
                                                     &(struct trials){series, oracle});
        if (series->allowed_seconds > 0) {
            worker_lengthen_timeout(series->worker, series->allowed_seconds);
            outcome = run_slice(series, *request, wanted, slice, &error);
        }
    }
    worker_lengthen_timeout(series->worker, 0);

    const struct verdict *verdict = &slice->verdict;
    if (outcome != WORKER_OK && workers_interrupted()) {
        return false; /* its earlier slices stand */
    }
    if (outcome != WORKER_OK) {
        series->hung = outcome == WORKER_HUNG;
        series_drop(series, true, error.message);
    } else if (verdict->status != CB_OK || verdict->wrong) {
        /* Each further thread opens the backend again, which may find it unavailable. */
        series->lacked_resources =
            verdict->status == CB_NO_MEMORY || verdict->status == CB_UNAVAILABLE;
        series_drop(series, verdict->status != CB_UNSUPPORTED && !series->lacked_resources,
                    verdict->message);
    }
    return series->running;
}

/* A key gets a new blinding factor only now and then, which the median of shorter slices would
 * miss. Where this many batches take too long, that cost is too small to matter. */
static uint64_t batches_in_period(const struct series *series) {
    const struct bench_point *point = &series->point;
    const uint64_t period = howmany(guard_period * point_keys(point), point->batch);
    const bool fits = (double)period * series->batch_seconds <= MAX_GUARDED_SLICE_SECONDS;
    return point->guarded && fits ? period : 1;
}

void series_take_turn(struct series *series, const struct bench_request *request,
                      struct worker *oracle, struct whole_core *core, struct lap *lap) {
    struct slice slice = {0};
    if (series->samples.lap == lap->number) {
        *lap = (struct lap){lap->number + 1, ANY_CPU};
    }
    series->samples.lap = lap->number;
    if (!take_slice(series, request, oracle, lap->cpu, &slice)) {
        return;
    }
    lap->cpu = slice.cpu;
    const double seconds = seconds_of(&slice);
    const double batches = (double)batches_wanted(series);
    const bool measured = series_is_measured(series);
    slice.batches = batches_wanted(series);
    series->batch_seconds = seconds / batches;
    whole_core_note(core, measured ? issue_width_of(&slice) : 0, (double)slice.core_hz);

    if (series->info->clock == CB_CLOCK_SIMULATED && slice.report.cycles == 0) {
        series_drop(series, true, "its clock is simulated, but it reported no cycles");
    } else if (series->info->clock == CB_CLOCK_COUNTED && slice.report.counter_count == 0) {
        const char *why = fact_value(series->info, "instructions");
        series_drop(series, false, *why ? why : "its clock is counted, but it counted nothing");
    } else if (measured && !series->warm) {
        series->warm = true; /* the first batch pays for page faults and compilation */
    } else if (measured && series->slice_batches % batches_in_period(series)) {
        series->slice_batches = roundup(series->slice_batches, batches_in_period(series));
    } else if (!measured || seconds >= series->slice_seconds / 2) {
        samples_add(&series->samples, series->info, &slice);
    } else if (batches < MAX_SLICE_BATCHES) {
        const double growth =
            series->slice_seconds / fmax(seconds, series->slice_seconds / MAX_GROWTH);
        series->slice_batches = (uint64_t)ceil(batches * growth);
    } else {
        series_drop(series, true, "no time passed on the worker's clock");
    }
}

json_t *series_describe(const struct series *series, const struct whole_core *core) {
    if (!series->running || series->samples.count == 0) {
        return NULL;
    }
    json_t *entry = describe_measurement(worker_spec(series->worker), series->info, &series->point,
                                         &series->samples, core);
    const bool on_host = series_is_measured(series) && !drives_device(series->info) &&
                         !json_object_get(entry, "device_ops_per_second");
    const bool shares_work = exponents_wanted(series->info) > 1; /* the floor is for one job */
    if (on_host && !shares_work) {
        describe_floor(entry, json_object_get(series->results, "instructions"), &series->point);
    }
    return entry;
}
