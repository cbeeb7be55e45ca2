#include "harness/bench/entrant.h"

#include <math.h>
#include <sys/param.h>

#include "harness/bench/floors.h"
#include "harness/core/ops.h"
#include "harness/formats/results.h"
#include "harness/ops/rsa/guard_key.h"
#include "harness/util/facts.h"
#include "harness/util/time.h"

/* Long enough to dwarf the timer and the pause for verifying; short enough that every backend meets
 * the same neighbours, temperature and clock. */
#define SLICE_SECONDS 2e-3
#define MAX_GROWTH 256.0
#define MAX_SLICE_BATCHES 1e9
#define PART_BYTES 256
#define MAX_GUARDED_SLICE_SECONDS 0.1

void entrant_init(struct entrant *entrant, struct worker *worker, const struct bench_point *point,
                  json_t *results) {
    *entrant = (struct entrant){.worker = worker,
                                .info = worker_info(worker),
                                .point = *point,
                                .results = results,
                                .slice_batches = 1};
    entrant->running = cb_find_capability(entrant->info, point->op) != NULL;
    entrant->point.threads = entrant_is_measured(entrant) ? point->threads : 1;
    entrant->point.guarded |=
        CB_OP_ALGORITHM(point->op) == CB_RSA_PRIVATE && guards_itself(entrant->info);
}

void entrant_renew(struct entrant *entrant) {
    entrant->warm = false;
    entrant->samples.process++;
}

void entrant_withdraw(struct entrant *entrant, bool failed, const char *reason) {
    json_t *entry = describe_point(worker_spec(entrant->worker), &entrant->point);
    json_put(entry, "failed", json_boolean(failed));
    json_put(entry, "reason", json_text(reason));
    results_add(entrant->results, "unmeasured", entry);
    entrant->running = false;
}

/* Loads the request unless the worker holds it, and then runs a slice. */
static enum worker_outcome run_slice(struct entrant *entrant, struct bench_request request,
                                     uint64_t batches, struct slice *slice, cb_error *error) {
    request.threads = entrant->point.threads;
    if (entrant->point.guarded && !guards_itself(entrant->info)) {
        request.work.flags = 0;
    }
    enum worker_outcome outcome = WORKER_OK;
    if (!entrant->loaded) {
        outcome = worker_bench_load(entrant->worker, &request, &slice->verdict, error);
    }
    if (outcome == WORKER_OK && slice->verdict.status == CB_OK) {
        const uint64_t start = now_ns();
        outcome = worker_bench_slice(entrant->worker, batches, slice, error);
        entrant->spent_seconds += seconds_since(start);
    }
    entrant->loaded = outcome == WORKER_OK;
    return outcome;
}

/* A long message is of several parts, so that a trial can be of less than one job. */
static uint64_t parts_in_a_job(const struct bench_point *point) {
    const bool is_whole = works_on_numbers(algorithm_of(point->op)) || point->size == SIZE_IMIX;
    return is_whole ? 1 : howmany(point->size, PART_BYTES);
}

struct trials {
    struct entrant *entrant;
    struct workload_source *source;
};

static bool try_smaller_point(struct worker *worker, uint64_t parts, void *context) {
    const struct trials *trials = context;
    struct bench_point point = trials->entrant->point;
    const uint64_t jobs = parts / parts_in_a_job(&point);
    point.batch = MAX(jobs, 1);
    point.size = jobs ? point.size : parts * PART_BYTES;
    struct arena arena = {0};
    struct bench_request request;
    struct slice slice = {0};
    const bool answered = workload_build(&point, trials->source, &arena, &request, NULL) &&
                          run_slice(trials->entrant, request, 1, &slice, NULL) == WORKER_OK;
    trials->entrant->loaded = false;
    arena_free(&arena);
    (void)worker;
    return answered;
}

/* Withdraws the entrant unless the slice went well. */
static bool take_slice(struct entrant *entrant, const struct bench_request *request,
                       struct workload_source *source, struct slice *slice) {
    cb_error error;
    worker_allow(entrant->worker, entrant->allowed_seconds);
    enum worker_outcome outcome =
        run_slice(entrant, *request, entrant->slice_batches, slice, &error);
    if (outcome == WORKER_HUNG) {
        const uint64_t parts = entrant->point.batch * parts_in_a_job(&entrant->point);
        entrant->allowed_seconds = worker_time_needed(entrant->worker, parts, try_smaller_point,
                                                      &(struct trials){entrant, source});
        if (entrant->allowed_seconds > 0) {
            worker_allow(entrant->worker, entrant->allowed_seconds);
            outcome = run_slice(entrant, *request, entrant->slice_batches, slice, &error);
        }
    }
    worker_allow(entrant->worker, 0);

    const struct verdict *verdict = &slice->verdict;
    if (outcome != WORKER_OK && workers_interrupted()) {
        return false; /* its earlier slices stand */
    }
    if (outcome != WORKER_OK) {
        entrant->hung = outcome == WORKER_HUNG;
        entrant_withdraw(entrant, true, error.message);
    } else if (verdict->status != CB_OK || verdict->wrong) {
        /* Each further thread opens the backend again, which may find it unavailable. */
        entrant->lacked_resources =
            verdict->status == CB_NO_MEMORY || verdict->status == CB_UNAVAILABLE;
        entrant_withdraw(entrant, verdict->status != CB_UNSUPPORTED && !entrant->lacked_resources,
                         verdict->message);
    }
    return entrant->running;
}

/* A key gets a new blinding factor only now and then, which the median of shorter slices would
 * miss. Where this many batches take too long, that cost is too small to matter. */
static uint64_t batches_in_period(const struct entrant *entrant) {
    const struct bench_point *point = &entrant->point;
    const uint64_t period = howmany(GUARD_USES_PER_DRAW * point_keys(point), point->batch);
    const bool fits = (double)period * entrant->batch_seconds <= MAX_GUARDED_SLICE_SECONDS;
    return point->guarded && fits ? period : 1;
}

void entrant_take_turn(struct entrant *entrant, const struct bench_request *request,
                       struct workload_source *source, struct whole_core *core) {
    struct slice slice = {0};
    if (!take_slice(entrant, request, source, &slice)) {
        return;
    }
    const double seconds = (double)slice.wall_ns * 1e-9;
    const double batches = (double)entrant->slice_batches;
    const bool measured = entrant_is_measured(entrant);
    slice.batches = entrant->slice_batches;
    entrant->batch_seconds = seconds / batches;
    whole_core_note(core, measured ? issue_width_of(&slice) : 0, (double)slice.core_hz);

    if (entrant->info->clock == CB_CLOCK_SIMULATED && slice.report.cycles == 0) {
        entrant_withdraw(entrant, true, "its clock is simulated, but it reported no cycles");
    } else if (entrant->info->clock == CB_CLOCK_COUNTED && slice.report.counter_count == 0) {
        const char *why = fact_value(entrant->info, "instructions");
        entrant_withdraw(entrant, false,
                         *why ? why : "its clock is counted, but it counted nothing");
    } else if (measured && !entrant->warm) {
        entrant->warm = true; /* the first batch pays for page faults and compilation */
    } else if (measured && entrant->slice_batches % batches_in_period(entrant)) {
        entrant->slice_batches = roundup(entrant->slice_batches, batches_in_period(entrant));
    } else if (!measured || seconds >= SLICE_SECONDS / 2) {
        samples_add(&entrant->samples, entrant->info, &slice);
    } else if (batches < MAX_SLICE_BATCHES) {
        const double growth = SLICE_SECONDS / fmax(seconds, SLICE_SECONDS / MAX_GROWTH);
        entrant->slice_batches = (uint64_t)ceil(batches * growth);
    } else {
        entrant_withdraw(entrant, true, "no time passed on the worker's clock");
    }
}

void entrant_finish(struct entrant *entrant, const struct whole_core *core) {
    if (entrant->running && entrant->samples.count > 0) {
        json_t *entry = describe_measurement(worker_spec(entrant->worker), entrant->info,
                                             &entrant->point, &entrant->samples, core);
        const bool on_host = entrant_is_measured(entrant) && !drives_device(entrant->info) &&
                             !json_object_get(entry, "device_ops_per_second");
        const bool shares_work = exponents_wanted(entrant->info) > 1; /* the floor is for one job */
        if (on_host && !shares_work) {
            const json_t *instructions = json_object_get(entrant->results, "instructions");
            floor_describe(entry, floor_of(instructions, &entrant->point));
        }
        results_add(entrant->results, "measurements", entry);
    }
    samples_free(&entrant->samples);
}
