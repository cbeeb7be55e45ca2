#include "harness/bench/contest.h"

#include <math.h>
#include <stdlib.h>

#include "harness/bench/entrant.h"
#include "harness/bench/instruction_costs.h"
#include "harness/core/ops.h"
#include "harness/util/facts.h"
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

/* A point's entrants, one for each worker, and its workload. */
struct heat {
    struct bench_point point;
    struct entrant *entrants;
    struct bench_request request;
    struct arena arena;
    bool kept; /* the workload, between visits */
};

struct running_contest {
    const struct contest *plan;
    struct heat *heats;
    bool *hung; /* for each worker; it gets no further turn, which might hang as long */
    struct workload_source source;
    struct whole_core core;
    json_t *floor_readings;
    uint64_t start_ns, floors_ns, renewed_ns, kept_bytes;
    double share_seconds;   /* of one point */
    double renewal_seconds; /* that the latest took */
};

/* In arbitrary units, comparable within an algorithm. */
static double work_in(const struct bench_point *point) {
    const struct algorithm *algorithm = algorithm_of(point->op);
    if (works_on_numbers(algorithm)) {
        return (double)point->batch *
               pow(CB_OP_BITS(point->op), algorithm->key == KEY_RSA_PUBLIC ? 2 : 3);
    }
    return (double)(point_bytes(point) + 64 * point->batch);
}

/* From the worker's latest point of the same algorithm; 0 if there is no telling. */
static double foreseen_batch_seconds(const struct running_contest *run, size_t heat,
                                     size_t worker) {
    const struct entrant *next = &run->heats[heat].entrants[worker];
    if (drives_device(next->info)) {
        return 0; /* a real device may take no longer over a thousand jobs than over one */
    }
    while (heat-- > 0) {
        const struct entrant *last = &run->heats[heat].entrants[worker];
        if (CB_OP_ALGORITHM(last->point.op) != CB_OP_ALGORITHM(next->point.op)) {
            break;
        }
        if (last->batch_seconds > 0) {
            return last->batch_seconds * work_in(&next->point) / work_in(&last->point);
        }
    }
    return 0;
}

/* It would only tie with one of its parts, and hide by how much that part leads. */
static bool is_made_of_others(const cb_info *info) {
    return *fact_value(info, "made_of");
}

/* A backend that needs special keys runs only if it is named, and then all get those keys. */
static struct bench_point with_keys_for_all(const struct contest *plan, struct bench_point point) {
    const bool may_share = !plan->may_skip && CB_OP_ALGORITHM(point.op) == CB_RSA_PRIVATE;
    for (size_t i = 0; may_share && i < plan->worker_count; i++) {
        const uint64_t wanted = exponents_wanted(worker_info(plan->workers[i]));
        if (wanted > point.exponents_per_modulus) {
            point.exponents_per_modulus = wanted;
        }
    }
    return point;
}

static void admit(struct running_contest *run, size_t heat) {
    const struct contest *plan = run->plan;
    run->heats[heat].point = with_keys_for_all(plan, plan->points[heat]);
    run->heats[heat].entrants = xcalloc(plan->worker_count, sizeof(struct entrant));
    for (size_t i = 0; i < plan->worker_count; i++) {
        struct entrant *entrant = &run->heats[heat].entrants[i];
        entrant_init(entrant, plan->workers[i], &run->heats[heat].point, plan->results);
        entrant->running &= !(plan->may_skip && (is_made_of_others(entrant->info) ||
                                                 exponents_wanted(entrant->info)));
        entrant->running &=
            !plan->both_kinds || entrant->point.guarded == plan->points[heat].guarded;
        if (!entrant->running) {
            continue;
        }
        const bool measured = entrant_is_measured(entrant);
        const double least_seconds =
            foreseen_batch_seconds(run, heat, i) * (measured ? MIN_SLICES : 1);
        const double allowed_seconds = run->share_seconds * (measured ? 1 : MODEL_SHARE);
        if (run->hung[i]) {
            entrant_withdraw(entrant, false, "it hung earlier in the run");
        } else if (plan->emulated && measured) {
            entrant_withdraw(entrant, false, "the speed of an emulator is not a result");
        } else if (plan->may_skip && least_seconds > fmax(0.5, allowed_seconds)) {
            entrant_withdraw(
                entrant, false,
                "too slow for the time allowed; name it in --backend, or raise --seconds");
        }
    }
}

/* One slice from each of a few processes is worth more than its share of a visit. */
static bool needs_this_process(const struct running_contest *run, const struct entrant *entrant) {
    const struct samples *samples = &entrant->samples;
    return samples->items[samples->count - 1].process != samples->process &&
           entrant->batch_seconds < run->share_seconds / ENOUGH_PROCESSES &&
           samples_undisturbed(samples, &run->core).processes < ENOUGH_PROCESSES;
}

/* A model is deterministic, so one slice of it is all there is to know. */
static bool wants_turn(const struct running_contest *run, const struct heat *heat, size_t worker,
                       double seconds_left) {
    const struct entrant *entrant = &heat->entrants[worker];
    if (!entrant->running || run->hung[worker] || workers_interrupted()) {
        return false;
    }
    return entrant_is_measured(entrant)
               ? entrant->samples.count < MIN_SLICES || entrant->batch_seconds < seconds_left ||
                     needs_this_process(run, entrant)
               : entrant->samples.count == 0;
}

/* Of those that want a turn, the one that has had least time. */
static struct entrant *next_in_turn(const struct running_contest *run, const struct heat *heat,
                                    double seconds_left) {
    struct entrant *next = NULL;
    for (size_t i = 0; i < run->plan->worker_count; i++) {
        if (wants_turn(run, heat, i, seconds_left) &&
            (!next || heat->entrants[i].spent_seconds < next->spent_seconds)) {
            next = &heat->entrants[i];
        }
    }
    return next;
}

static double visit_seconds(const struct running_contest *run) {
    return run->share_seconds / VISITS_PER_POINT;
}

static bool lacks_undisturbed(const struct running_contest *run, const struct heat *heat) {
    for (size_t i = 0; i < run->plan->worker_count; i++) {
        if (!wants_turn(run, heat, i, visit_seconds(run) / MIN_SLICES)) {
            continue;
        }
        const struct undisturbed had = samples_undisturbed(&heat->entrants[i].samples, &run->core);
        if (!had.in_present_process &&
            (had.slices < ENOUGH_UNDISTURBED || had.processes < ENOUGH_PROCESSES)) {
            return true;
        }
    }
    return false;
}

static void show_progress(const struct running_contest *run, const struct bench_point *point) {
    char op[CB_OP_NAME_SIZE];
    progress_show(fmin(0.99, seconds_since(run->start_ns) / run->plan->seconds), "%s",
                  cb_op_name(point->op, op));
}

static bool visit(struct running_contest *run, size_t index, cb_error *error) {
    struct heat *heat = &run->heats[index];
    const struct bench_point *point = &heat->point;
    if (!next_in_turn(run, heat, visit_seconds(run))) {
        return true;
    }
    show_progress(run, point);
    const double floors_apart =
        fmax(MIN_SECONDS_BETWEEN_FLOORS, run->plan->seconds / FLOOR_READINGS);
    if (!run->plan->emulated && (!run->floors_ns || seconds_since(run->floors_ns) > floors_apart)) {
        instruction_costs_measure(run->plan->surveyor, run->floor_readings, run->plan->results);
        run->floors_ns = now_ns();
    }
    if (!heat->kept) {
        if (!workload_build(point, &run->source, &heat->arena, &heat->request, error)) {
            return workers_interrupted();
        }
        const uint64_t bytes = point_bytes(point) / point->batch * heat->request.work.job_count;
        heat->kept = run->kept_bytes + bytes <= MAX_KEPT_WORKLOAD_BYTES;
        run->kept_bytes += heat->kept ? bytes : 0;
    }
    const uint64_t start = now_ns();
    for (struct entrant *next = next_in_turn(run, heat, visit_seconds(run)); next;
         next = next_in_turn(run, heat, visit_seconds(run) - seconds_since(start))) {
        entrant_take_turn(next, &heat->request, &run->source, &run->core);
        run->hung[next - heat->entrants] |= next->hung;
        show_progress(run, point);
    }
    for (size_t i = 0; i < run->plan->worker_count; i++) {
        heat->entrants[i].loaded = false;
    }
    if (!heat->kept) {
        arena_free(&heat->arena);
    }
    return true;
}

/* Where a process happens to lie in memory can move a short job's time by a tenth, for as long as
 * it lives. A figure from several has that in its spread, and not as a bias. */
static void renew_workers(struct running_contest *run) {
    const struct contest *plan = run->plan;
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
            worker_rest(plan->workers[i]);
            (void)worker_open(plan->workers[i], &status, &error);
        }
        for (size_t heat = 0; heat < plan->point_count; heat++) {
            entrant_renew(&run->heats[heat].entrants[i]);
        }
    }
    run->renewal_seconds = seconds_since(start);
    run->renewed_ns = now_ns();
}

/* Goes round the points until the time is up. Those that have hardly had the core to themselves
 * come first. */
static bool revisit(struct running_contest *run, cb_error *error) {
    const struct contest *plan = run->plan;
    for (bool wanted = true; wanted;) {
        bool some_lack = false;
        wanted = false;
        renew_workers(run);
        for (size_t i = 0; i < plan->point_count; i++) {
            some_lack |= lacks_undisturbed(run, &run->heats[i]);
            wanted |= next_in_turn(run, &run->heats[i], visit_seconds(run)) != NULL;
        }
        for (size_t i = 0; i < plan->point_count; i++) {
            if (seconds_since(run->start_ns) + visit_seconds(run) / 2 > plan->seconds) {
                return true;
            }
            if ((!some_lack || lacks_undisturbed(run, &run->heats[i])) && !visit(run, i, error)) {
                return false;
            }
        }
    }
    return true;
}

/* A backend that guards itself gives a guarded figure even at a bare point. Each kind's figures
 * are recorded together, since neighbours in the file share a ranking. */
static void finish_kind(const struct running_contest *run, struct heat *heat, bool guarded) {
    for (size_t i = 0; i < run->plan->worker_count; i++) {
        if (heat->entrants[i].point.guarded == guarded) {
            entrant_finish(&heat->entrants[i], &run->core);
        }
    }
}

enum contest_outcome contest_run(const struct contest *contest, cb_error *error) {
    struct running_contest run = {.plan = contest,
                                  .heats = xcalloc(contest->point_count, sizeof(struct heat)),
                                  .hung = xcalloc(contest->worker_count, sizeof(bool)),
                                  .source.oracle = contest->oracle,
                                  .floor_readings = json_object(),
                                  .start_ns = now_ns(),
                                  .share_seconds = contest->seconds / (double)contest->point_count};
    bool going = true;
    size_t admitted = 0;
    for (; going && !workers_interrupted() && admitted < contest->point_count; admitted++) {
        admit(&run, admitted);
        going = visit(&run, admitted, error);
    }
    going = going && (workers_interrupted() || revisit(&run, error));
    progress_clear();

    bool lacked = false;
    for (struct heat *heat = run.heats; heat < run.heats + admitted; heat++) {
        for (size_t i = 0; i < contest->worker_count; i++) {
            lacked |= heat->entrants[i].lacked_resources;
        }
        finish_kind(&run, heat, false);
        finish_kind(&run, heat, true);
        free(heat->entrants);
        arena_free(&heat->arena);
    }
    arena_free(&run.source.primes.arena);
    json_decref(run.floor_readings);
    free(run.hung);
    free(run.heats);
    return !going ? CONTEST_ORACLE_FAILED : lacked ? CONTEST_LACKED_RESOURCES : CONTEST_OVER;
}
