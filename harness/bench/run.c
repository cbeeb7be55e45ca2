#include "harness/bench/run.h"

#include <math.h>
#include <stdlib.h>

#include "harness/bench/series.h"
#include "harness/util/terminal.h"
#include "harness/util/time.h"

/* A point's time is spread over the run, since a neighbour may be busy for seconds on end. */
#define VISITS_PER_POINT 10
#define FLOOR_READINGS 20
#define MIN_SECONDS_BETWEEN_FLOORS 0.25
#define PROCESSES_PER_RUN 16
#define MIN_PROCESS_SECONDS 0.5
#define MIN_LIFE_OVER_START 3 /* over ssh, a start may take a second */
#define MODEL_SHARE 0.1       /* of a point's time; several models must leave most for measuring */
#define MIN_SLICES 3
#define ENOUGH_UNDISTURBED 9
#define ENOUGH_PROCESSES 3
#define MAX_KEPT_WORKLOAD_BYTES ((uint64_t)64 << 20)

/* A point's series, one for each worker, and its workload. */
struct point_run {
    struct bench_point point;
    struct series *series;
    struct bench_request request;
    struct arena arena;
    bool kept; /* the workload, between visits */
};

struct bench_run {
    const struct bench_plan *plan;
    struct point_run *points;
    bool *hung; /* for each worker; it gets no further turn, which might hang as long */
    struct whole_core core;
    json_t *floor_readings;
    uint64_t start_ns, floors_ns, renewed_ns, kept_bytes;
    double share_seconds;   /* of one point */
    double renewal_seconds; /* that the latest took */
};

static double work_in(const struct bench_point *point) {
    const struct job mean = {.fields[IN].len = point_bytes(point) / point->batch};
    return (double)point->batch * job_work(point->op, &mean);
}

/* From the worker's latest point of the same algorithm; 0 if there is no telling. */
static double foreseen_batch_seconds(const struct bench_run *run, size_t at, size_t worker) {
    const struct series *next = &run->points[at].series[worker];
    if (drives_device(next->info)) {
        return 0; /* a real device may take no longer over a thousand jobs than over one */
    }
    while (at-- > 0) {
        const struct series *last = &run->points[at].series[worker];
        if (CB_OP_ALGORITHM(last->point.op) != CB_OP_ALGORITHM(next->point.op)) {
            break;
        }
        if (last->batch_seconds > 0) {
            return last->batch_seconds * work_in(&next->point) / work_in(&last->point);
        }
    }
    return 0;
}

/* Such a backend would only tie with one of its parts, and hide by how much that part leads. */
static bool is_made_of_others(const cb_info *info) {
    return *fact_value(info, "made_of");
}

/* A backend that needs special keys runs only if it is named, and then all get those keys. */
static struct bench_point with_keys_for_all(const struct bench_plan *plan,
                                            struct bench_point point) {
    const bool may_share = !plan->may_skip && has_guard(point.op);
    for (size_t i = 0; may_share && i < plan->worker_count; i++) {
        const uint64_t wanted = exponents_wanted(worker_info(plan->workers[i]));
        if (wanted > point.exponents_per_modulus) {
            point.exponents_per_modulus = wanted;
        }
    }
    return point;
}

static void start_point(struct bench_run *run, size_t at) {
    const struct bench_plan *plan = run->plan;
    run->points[at].point = with_keys_for_all(plan, plan->points[at]);
    run->points[at].series = xcalloc(plan->worker_count, sizeof(struct series));
    for (size_t i = 0; i < plan->worker_count; i++) {
        struct series *series = &run->points[at].series[i];
        series_init(series, plan->workers[i], &run->points[at].point, plan->results);
        series->running &= !(plan->may_skip &&
                             (is_made_of_others(series->info) || exponents_wanted(series->info)));
        series->running &= !plan->both_kinds || series->point.guarded == plan->points[at].guarded;
        if (!series->running) {
            continue;
        }
        const bool measured = series_is_measured(series);
        const double least_seconds =
            foreseen_batch_seconds(run, at, i) * (measured ? MIN_SLICES : 1);
        const double allowed_seconds = run->share_seconds * (measured ? 1 : MODEL_SHARE);
        if (run->hung[i]) {
            series_drop(series, false, "it hung earlier in the run");
        } else if (plan->emulated && measured) {
            series_drop(series, false, "the speed of an emulator is not a result");
        } else if (plan->may_skip && least_seconds > fmax(0.5, allowed_seconds)) {
            series_drop(series, false,
                        "too slow for the time allowed; name it in --backend, or raise --seconds");
        }
    }
}

/* A figure needs slices from a few processes, so a new one gets a slice even if time is short. */
static bool needs_this_process(const struct bench_run *run, const struct series *series) {
    const struct samples *samples = &series->samples;
    return samples->items[samples->count - 1].process != samples->process &&
           series->batch_seconds < run->share_seconds / ENOUGH_PROCESSES &&
           samples_undisturbed(samples, &run->core).processes < ENOUGH_PROCESSES;
}

/* A model is deterministic, so one slice of it is all there is to know. */
static bool wants_turn(const struct bench_run *run, const struct point_run *at, size_t worker,
                       double seconds_left) {
    const struct series *series = &at->series[worker];
    if (!series->running || run->hung[worker] || workers_interrupted()) {
        return false;
    }
    return series_is_measured(series)
               ? series->samples.count < MIN_SLICES || series->batch_seconds < seconds_left ||
                     needs_this_process(run, series)
               : series->samples.count == 0;
}

/* Of those that want a turn, the one that has had least time. */
static struct series *next_in_turn(const struct bench_run *run, const struct point_run *at,
                                   double seconds_left) {
    struct series *next = NULL;
    for (size_t i = 0; i < run->plan->worker_count; i++) {
        if (wants_turn(run, at, i, seconds_left) &&
            (!next || at->series[i].spent_seconds < next->spent_seconds)) {
            next = &at->series[i];
        }
    }
    return next;
}

static double visit_seconds(const struct bench_run *run) {
    return run->share_seconds / VISITS_PER_POINT;
}

static bool lacks_undisturbed(const struct bench_run *run, const struct point_run *at) {
    for (size_t i = 0; i < run->plan->worker_count; i++) {
        if (!wants_turn(run, at, i, visit_seconds(run) / MIN_SLICES)) {
            continue;
        }
        const struct undisturbed had = samples_undisturbed(&at->series[i].samples, &run->core);
        if (!had.in_present_process &&
            (had.slices < ENOUGH_UNDISTURBED || had.processes < ENOUGH_PROCESSES)) {
            return true;
        }
    }
    return false;
}

static void show_progress(const struct bench_run *run, const struct bench_point *point) {
    char op[CB_OP_NAME_SIZE];
    progress_show(fmin(0.99, seconds_since(run->start_ns) / run->plan->seconds), "%s",
                  cb_op_name(point->op, op));
}

static bool visit(struct bench_run *run, size_t index, cb_error *error) {
    struct point_run *at = &run->points[index];
    const struct bench_point *point = &at->point;
    struct series *const series = at->series;
    if (!next_in_turn(run, at, visit_seconds(run))) {
        return true;
    }
    show_progress(run, point);
    const double floors_apart =
        fmax(MIN_SECONDS_BETWEEN_FLOORS, run->plan->seconds / FLOOR_READINGS);
    if (!run->plan->emulated && (!run->floors_ns || seconds_since(run->floors_ns) > floors_apart)) {
        instruction_costs_measure(run->plan->surveyor, run->floor_readings, run->plan->results);
        run->floors_ns = now_ns();
    }
    if (!at->kept) {
        if (!workload_build(point, run->plan->oracle, &at->arena, &at->request, error)) {
            return workers_interrupted();
        }
        const uint64_t bytes = point_bytes(point) / point->batch * at->request.work.job_count;
        at->kept = run->kept_bytes + bytes <= MAX_KEPT_WORKLOAD_BYTES;
        run->kept_bytes += at->kept ? bytes : 0;
    }
    const uint64_t start = now_ns();
    for (struct series *next = next_in_turn(run, at, visit_seconds(run)); next;
         next = next_in_turn(run, at, visit_seconds(run) - seconds_since(start))) {
        series_take_turn(next, &at->request, run->plan->oracle, &run->core);
        run->hung[next - series] |= next->hung;
        show_progress(run, point);
    }
    for (size_t i = 0; i < run->plan->worker_count; i++) {
        series[i].loaded = false;
    }
    if (!at->kept) {
        arena_free(&at->arena);
    }
    return true;
}

/* A process's place in memory can move a short job's time by a tenth, for as long as it lives. So
 * workers are restarted, which turns that bias into spread. */
static void renew_workers(struct bench_run *run) {
    const struct bench_plan *plan = run->plan;
    const double age = seconds_since(run->renewed_ns ? run->renewed_ns : run->start_ns);
    if (age < fmax(MIN_PROCESS_SECONDS, plan->seconds / PROCESSES_PER_RUN) ||
        age < MIN_LIFE_OVER_START * run->renewal_seconds || workers_interrupted()) {
        return;
    }
    const uint64_t start = now_ns();
    for (size_t i = 0; i < plan->worker_count; i++) {
        if (worker_info(plan->workers[i])->clock == CB_CLOCK_MEASURED && !run->hung[i]) {
            cb_status status;
            cb_error error; /* if it fails, so will its next turn, which records why */
            worker_stop(plan->workers[i]);
            (void)worker_open(plan->workers[i], &status, &error);
        }
        for (size_t at = 0; at < plan->point_count; at++) {
            series_renew(&run->points[at].series[i]);
        }
    }
    run->renewal_seconds = seconds_since(start);
    run->renewed_ns = now_ns();
}

/* Goes round the points until the time is up. Those that have hardly had the core to themselves
 * come first. */
static bool revisit(struct bench_run *run, cb_error *error) {
    const struct bench_plan *plan = run->plan;
    for (bool wanted = true; wanted;) {
        bool some_lack = false;
        wanted = false;
        renew_workers(run);
        for (size_t i = 0; i < plan->point_count; i++) {
            some_lack |= lacks_undisturbed(run, &run->points[i]);
            wanted |= next_in_turn(run, &run->points[i], visit_seconds(run)) != NULL;
        }
        for (size_t i = 0; i < plan->point_count; i++) {
            if (seconds_since(run->start_ns) + visit_seconds(run) / 2 > plan->seconds) {
                return true;
            }
            if ((!some_lack || lacks_undisturbed(run, &run->points[i])) && !visit(run, i, error)) {
                return false;
            }
        }
    }
    return true;
}

/* A backend that guards itself gives a guarded figure even at a bare point. Each kind's figures
 * are recorded together, since neighbours in the file share a ranking. */
static void finish_kind(const struct bench_run *run, struct point_run *at, bool guarded) {
    for (size_t i = 0; i < run->plan->worker_count; i++) {
        if (at->series[i].point.guarded == guarded) {
            series_finish(&at->series[i], &run->core);
        }
    }
}

enum bench_outcome run_benchmark(const struct bench_plan *plan, cb_error *error) {
    struct bench_run run = {.plan = plan,
                            .points = xcalloc(plan->point_count, sizeof(struct point_run)),
                            .hung = xcalloc(plan->worker_count, sizeof(bool)),
                            .floor_readings = json_object(),
                            .start_ns = now_ns(),
                            .share_seconds = plan->seconds / (double)plan->point_count};
    bool going = true;
    size_t started = 0;
    for (; going && !workers_interrupted() && started < plan->point_count; started++) {
        start_point(&run, started);
        going = visit(&run, started, error);
    }
    going = going && (workers_interrupted() || revisit(&run, error));
    progress_clear();

    bool lacked = false;
    for (struct point_run *at = run.points; at < run.points + started; at++) {
        for (size_t i = 0; i < plan->worker_count; i++) {
            lacked |= at->series[i].lacked_resources;
        }
        finish_kind(&run, at, false);
        finish_kind(&run, at, true);
        free(at->series);
        arena_free(&at->arena);
    }
    json_decref(run.floor_readings);
    free(run.hung);
    free(run.points);
    return !going ? BENCH_ORACLE_FAILED : lacked ? BENCH_LACKED_RESOURCES : BENCH_DONE;
}
