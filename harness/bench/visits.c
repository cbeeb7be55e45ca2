#include "harness/bench/visits.h"

#include <math.h>

#include "harness/util/terminal.h"
#include "harness/util/time.h"

/* Long enough to dwarf the timer and the pause for verifying; short enough that every backend meets
 * the same neighbours, temperature and clock. A pair gains more from many slices than long ones. */
#define SLICE_SECONDS 2e-3
#define PAIRED_SLICE_SECONDS 0.6e-3

/* A point's time is spread over the run, since a neighbour may be busy for seconds on end. */
#define VISITS_PER_POINT 12
#define FLOOR_READINGS 20
#define MIN_SECONDS_BETWEEN_FLOORS 0.25
#define MODEL_SHARE 0.1 /* of a point's time; several models must leave most for measuring */
#define MAX_KEPT_WORKLOAD_BYTES ((uint64_t)64 << 20)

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

void start_point(struct bench_run *run, size_t at) {
    const struct bench_plan *plan = run->plan;
    run->points[at].point = with_keys_for_all(plan, plan->points[at]);
    run->points[at].series = xcalloc(plan->worker_count, sizeof(struct series));
    for (size_t i = 0; i < plan->worker_count; i++) {
        struct series *series = &run->points[at].series[i];
        series_init(series, plan->workers[i], &run->points[at].point,
                    plan->paired ? PAIRED_SLICE_SECONDS : SLICE_SECONDS, plan->results);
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

/* A figure needs slices from a few processes, and a lead from a few more. So a new one gets a slice
 * even if time is short. */
static bool needs_this_process(const struct bench_run *run, const struct series *series) {
    const struct samples *samples = &series->samples;
    if (samples->items[samples->count - 1].process == samples->process) {
        return false;
    }
    return series->batch_seconds < run->share_seconds / VISITS_PER_POINT ||
           (series->batch_seconds < run->share_seconds / ENOUGH_PROCESSES &&
            samples_undisturbed(samples, &run->core).processes < ENOUGH_PROCESSES);
}

/* A model is deterministic, so one slice of it is all there is to know. */
bool wants_turn(const struct bench_run *run, const struct point_run *at, size_t worker,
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
struct series *next_in_turn(const struct bench_run *run, const struct point_run *at,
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

double visit_seconds(const struct bench_run *run) {
    return run->plan->paired ? 0 : run->share_seconds / VISITS_PER_POINT;
}

static void show_progress(const struct bench_run *run, const struct bench_point *point) {
    char op[CB_OP_NAME_SIZE];
    const double done = seconds_since(run->start_ns) / run->plan->seconds;
    progress_show(fmin(0.99, done), "%s%s", cb_op_name(point->op, op),
                  done > 1 && run->plan->extra_seconds > 0 ? " (extra time)" : "");
}

void take_turn(struct bench_run *run, struct point_run *at, struct series *series) {
    series_take_turn(series, &at->request, run->plan->oracle, &run->core, &run->lap);
    run->hung[series - at->series] |= series->hung;
    show_progress(run, &at->point);
}

void take_turns(struct bench_run *run, struct point_run *at) {
    const uint64_t start = now_ns();
    for (struct series *next = next_in_turn(run, at, visit_seconds(run)); next;
         next = next_in_turn(run, at, visit_seconds(run) - seconds_since(start))) {
        take_turn(run, at, next);
    }
}

static void measure_floors_now_and_then(struct bench_run *run) {
    const struct bench_plan *plan = run->plan;
    const double apart = fmax(MIN_SECONDS_BETWEEN_FLOORS, plan->seconds / FLOOR_READINGS);
    if (!plan->emulated && !plan->paired &&
        (!run->floors_ns || seconds_since(run->floors_ns) > apart)) {
        instruction_costs_measure(plan->surveyor, run->floor_readings, plan->results);
        run->floors_ns = now_ns();
    }
}

bool visit(struct bench_run *run, struct point_run *at, turn_taking *turns, cb_error *error) {
    const struct bench_point *point = &at->point;
    if (turns == take_turns && !next_in_turn(run, at, visit_seconds(run))) {
        return true;
    }
    show_progress(run, point);
    measure_floors_now_and_then(run);
    if (!at->kept) {
        if (!workload_build(point, run->plan->oracle, &at->arena, &at->request, error)) {
            return workers_interrupted();
        }
        const uint64_t bytes = point_bytes(point) / point->batch * at->request.work.job_count;
        at->kept = run->kept_bytes + bytes <= MAX_KEPT_WORKLOAD_BYTES;
        run->kept_bytes += at->kept ? bytes : 0;
    }
    run->lap = (struct lap){run->lap.number + 1, ANY_CPU};
    turns(run, at);
    at->visits++;
    for (size_t i = 0; i < run->plan->worker_count; i++) {
        at->series[i].loaded = false;
    }
    if (!at->kept) {
        arena_free(&at->arena);
    }
    return true;
}

/* A process's place in memory can move a short job's time by a tenth, for as long as it lives. So
 * workers are restarted, which turns that bias into spread. */
void renew_workers(struct bench_run *run) {
    const struct bench_plan *plan = run->plan;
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

bool has_time(const struct bench_run *run, double seconds) {
    return seconds_since(run->start_ns) + visit_seconds(run) / 2 <= seconds;
}
