#include "harness/bench/run.h"

#include <math.h>
#include <stdlib.h>

#include "harness/bench/paired.h"
#include "harness/formats/results.h"
#include "harness/util/terminal.h"
#include "harness/util/time.h"

#define PROCESSES_PER_RUN 16
#define MIN_PROCESS_SECONDS 0.1
#define MIN_LIFE_OVER_START 3 /* over ssh, a start may take a second */
#define ENOUGH_UNDISTURBED 9

static bool lacks_undisturbed(const struct bench_run *run, const struct point_run *at) {
    for (size_t i = 0; i < run->plan->worker_count; i++) {
        if (!wants_turn(run, at, i, visit_seconds(run) / MIN_SLICES)) {
            continue;
        }
        const struct undisturbed had = samples_undisturbed(&at->series[i].samples, &run->core);
        if (!had.in_present_process &&
            (had.slices < ENOUGH_UNDISTURBED || had.processes < ENOUGH_PROCESSES ||
             had.all_processes < ROUNDS_FOR_LEAD)) {
            return true;
        }
    }
    return false;
}

static void renew_old_workers(struct bench_run *run) {
    const double age = seconds_since(run->renewed_ns ? run->renewed_ns : run->start_ns);
    if (age >= fmax(MIN_PROCESS_SECONDS, run->plan->seconds / PROCESSES_PER_RUN) &&
        age >= MIN_LIFE_OVER_START * run->renewal_seconds && !workers_interrupted()) {
        renew_workers(run);
    }
}

/* Goes round the points until the time is up. Those that have hardly had the core to themselves
 * come first. */
static bool revisit(struct bench_run *run, cb_error *error) {
    const struct bench_plan *plan = run->plan;
    for (bool wanted = true; wanted && has_time(run, plan->seconds);) {
        bool some_lack = false;
        wanted = false;
        renew_old_workers(run);
        for (struct point_run *at = run->points; at < run->points + plan->point_count; at++) {
            some_lack |= lacks_undisturbed(run, at);
            wanted |= next_in_turn(run, at, visit_seconds(run)) != NULL;
        }
        for (struct point_run *at = run->points;
             at < run->points + plan->point_count && has_time(run, plan->seconds); at++) {
            if ((!some_lack || lacks_undisturbed(run, at)) && !visit(run, at, take_turns, error)) {
                return false;
            }
        }
    }
    return true;
}

/* A batch that is longer than a visit gets no further turn, so it is not waited for. */
static bool has_disturbed_figure(const struct bench_run *run, const struct point_run *at) {
    for (size_t i = 0; i < run->plan->worker_count; i++) {
        if (wants_turn(run, at, i, visit_seconds(run)) &&
            samples_undisturbed(&at->series[i].samples, &run->core).slices < MIN_SLICES) {
            return true;
        }
    }
    return false;
}

static bool revisit_disturbed(struct bench_run *run, cb_error *error) {
    const struct bench_plan *plan = run->plan;
    for (bool wanted = plan->extra_seconds > 0; wanted;) {
        wanted = false;
        for (struct point_run *at = run->points; at < run->points + plan->point_count; at++) {
            if (has_time(run, plan->seconds + plan->extra_seconds) &&
                has_disturbed_figure(run, at)) {
                wanted = true;
                renew_old_workers(run);
                if (!visit(run, at, take_turns, error)) {
                    return false;
                }
            }
        }
    }
    return true;
}

/* Of those that share its ranking, the fastest. */
static size_t rival_of(const struct bench_run *run, const struct point_run *at,
                       json_t *const *entries, size_t own) {
    size_t best = own;
    for (size_t i = 0; i < run->plan->worker_count; i++) {
        if (i != own && speed_of(entries[i]) > 0 &&
            at->series[i].info->clock == at->series[own].info->clock &&
            (best == own || speed_of(entries[i]) > speed_of(entries[best]))) {
            best = i;
        }
    }
    return best;
}

/* A backend that guards itself gives a guarded figure even at a bare point. Each kind's figures
 * are recorded together, since neighbours in the file share a ranking. */
static void finish_kind(const struct bench_run *run, const struct point_run *at, bool guarded) {
    const struct bench_plan *plan = run->plan;
    json_t **entries = xcalloc(plan->worker_count, sizeof(json_t *));
    for (size_t i = 0; i < plan->worker_count; i++) {
        if (at->series[i].point.guarded == guarded) {
            entries[i] = series_describe(&at->series[i], &run->core);
        }
    }
    for (size_t i = 0; i < plan->worker_count; i++) {
        const size_t rival = speed_of(entries[i]) > 0 ? rival_of(run, at, entries, i) : i;
        if (rival != i) {
            const struct samples *own = &at->series[i].samples, *other = &at->series[rival].samples;
            describe_lead(entries[i], entries[rival],
                          !plan->paired ? lead_of(own, other, &run->core)
                          : i == 1      ? at->gate.lead
                                        : lead_reversed(at->gate.lead));
        }
        if (entries[i]) {
            results_add(plan->results, "measurements", entries[i]);
        }
    }
    free(entries);
}

enum bench_outcome run_benchmark(const struct bench_plan *plan, cb_error *error) {
    struct bench_run run = {.plan = plan,
                            .points = xcalloc(plan->point_count, sizeof(struct point_run)),
                            .hung = xcalloc(plan->worker_count, sizeof(bool)),
                            .floor_readings = json_object(),
                            .prng = {now_ns()},
                            .start_ns = now_ns(),
                            .share_seconds = plan->seconds / (double)plan->point_count};
    bool going = true;
    size_t started = 0;
    for (; going && !workers_interrupted() && started < plan->point_count; started++) {
        start_point(&run, started);
        going = visit(&run, &run.points[started],
                      plan->paired && is_pair(&run, &run.points[started]) ? take_paired_turns
                                                                          : take_turns,
                      error);
    }
    going = going && (workers_interrupted() ||
                      (plan->paired ? revisit_pairs(&run, error)
                                    : revisit(&run, error) && revisit_disturbed(&run, error)));
    progress_clear();

    bool lacked = false;
    for (struct point_run *at = run.points; at < run.points + started; at++) {
        finish_kind(&run, at, false);
        finish_kind(&run, at, true);
        for (size_t i = 0; i < plan->worker_count; i++) {
            lacked |= at->series[i].lacked_resources;
            samples_free(&at->series[i].samples);
        }
        free(at->series);
        arena_free(&at->arena);
    }
    json_decref(run.floor_readings);
    free(run.hung);
    free(run.points);
    return !going ? BENCH_ORACLE_FAILED : lacked ? BENCH_LACKED_RESOURCES : BENCH_DONE;
}
