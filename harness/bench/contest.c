#include "harness/bench/contest.h"

#include <cipherbed/backend.h>
#include <math.h>
#include <stdlib.h>

#include "harness/bench/figures.h"
#include "harness/core/ops.h"
#include "harness/formats/results.h"
#include "harness/util/terminal.h"
#include "harness/util/time.h"

/* Long enough to dwarf the timer and the pause for verifying; short enough that every backend meets
 * the same neighbours, temperature and clock. */
#define SLICE_SECONDS 2e-3
#define MAX_GROWTH 256.0
#define MAX_SLICE_BATCHES 1e9
#define MIN_SLICES 3

struct contender {
    struct worker *worker;
    const cb_info *info;
    bool hung; /* and so gets no further turn, which might hang as long */

    /* Its last point, from which the cost of the next is foreseen. */
    struct bench_point last_point;
    double last_batch_seconds;

    /* The present point. */
    struct bench_point point;
    bool running, warm;
    uint64_t slice_batches;
    double spent_seconds;
    struct samples samples;
};

static bool is_measured(const struct contender *contender) {
    return contender->info->clock == CB_CLOCK_MEASURED;
}

static void withdraw(const struct contest *contest, struct contender *contender, bool failed,
                     const char *reason) {
    json_t *entry = describe_point(worker_spec(contender->worker), &contender->point);
    json_put(entry, "failed", json_boolean(failed));
    json_put(entry, "reason", json_text(reason));
    results_add(contest->results, "unmeasured", entry);
    contender->running = false;
}

/* Withdraws the contender unless the request went well. */
static bool went_well(const struct contest *contest, struct contender *contender,
                      enum worker_outcome outcome, const struct verdict *verdict,
                      const cb_error *error) {
    if (outcome != WORKER_OK) {
        contender->hung = outcome == WORKER_HUNG;
        withdraw(contest, contender, true, error->message);
    } else if (verdict->status != CB_OK || verdict->wrong) {
        withdraw(contest, contender, verdict->status != CB_UNSUPPORTED, verdict->message);
    }
    return contender->running;
}

/* In arbitrary units, comparable within an algorithm. */
static double work_in(const struct bench_point *point) {
    const enum key_kind key = algorithm_of(point->op)->key;
    if (works_on_numbers(algorithm_of(point->op))) {
        return (double)point->batch * pow(CB_OP_BITS(point->op), key == KEY_RSA_PUBLIC ? 2 : 3);
    }
    return (double)(point_bytes(point) + 64 * point->batch);
}

static double foreseen_batch_seconds(const struct contender *contender) {
    /* A real device may well take no longer over a thousand jobs than over one. */
    const bool is_device = is_measured(contender) && contender->info->max_in_flight > 0;
    const struct bench_point *last = &contender->last_point, *next = &contender->point;
    if (is_device || CB_OP_ALGORITHM(last->op) != CB_OP_ALGORITHM(next->op)) {
        return 0;
    }
    return contender->last_batch_seconds * work_in(next) / work_in(last);
}

static void enter(const struct contest *contest, struct contender *contender,
                  const struct bench_point *point) {
    contender->point = *point;
    contender->point.threads = is_measured(contender) ? point->threads : 1;
    contender->running = cb_find_capability(contender->info, point->op) != NULL;
    contender->warm = false;
    contender->slice_batches = 1;
    contender->spent_seconds = 0;
    contender->samples = (struct samples){0};
    if (!contender->running) {
        return;
    }
    const double foreseen = foreseen_batch_seconds(contender);
    const double allowed = fmax(0.5, contest->seconds / (double)contest->point_count);
    if (contender->hung) {
        withdraw(contest, contender, false, "it hung earlier in the run");
    } else if (contest->emulated && is_measured(contender)) {
        withdraw(contest, contender, false, "the speed of an emulator is not a result");
    } else if (contest->may_skip && foreseen > allowed) {
        withdraw(contest, contender, false,
                 "too slow for the time allowed; name it in --backend, or raise --seconds");
    }
}

static void load(const struct contest *contest, struct contender *contender,
                 struct bench_request request) {
    struct verdict verdict = {0};
    cb_error error;
    request.threads = contender->point.threads;
    const enum worker_outcome outcome =
        worker_bench_load(contender->worker, &request, &verdict, &error);
    went_well(contest, contender, outcome, &verdict, &error);
}

static void take_turn(const struct contest *contest, struct contender *contender) {
    struct slice slice = {0};
    cb_error error;
    const uint64_t start = now_ns();
    const enum worker_outcome outcome =
        worker_bench_slice(contender->worker, contender->slice_batches, &slice, &error);
    contender->spent_seconds += seconds_since(start);
    if (!went_well(contest, contender, outcome, &slice.verdict, &error)) {
        return;
    }
    const double seconds = (double)slice.wall_ns * 1e-9;
    const double batches = (double)contender->slice_batches;
    slice.batches = contender->slice_batches;
    contender->last_point = contender->point;
    contender->last_batch_seconds = seconds / batches;

    if (contender->info->clock == CB_CLOCK_SIMULATED && slice.report.cycles == 0) {
        withdraw(contest, contender, true, "its clock is simulated, but it reported no cycles");
    } else if (is_measured(contender) && !contender->warm) {
        contender->warm = true; /* the first batch pays for page faults and compilation */
    } else if (!is_measured(contender) || seconds >= SLICE_SECONDS / 2) {
        samples_add(&contender->samples, contender->info, &slice);
    } else if (batches < MAX_SLICE_BATCHES) {
        const double growth = SLICE_SECONDS / fmax(seconds, SLICE_SECONDS / MAX_GROWTH);
        contender->slice_batches = (uint64_t)ceil(batches * growth);
    } else {
        withdraw(contest, contender, true, "no time passed on the worker's clock");
    }
}

/* Of those that want another slice, the one that has had least time. A model is deterministic, so
 * one slice of it is all there is to know. */
static struct contender *next_in_turn(const struct contest *contest, struct contender *contenders,
                                      uint64_t deadline_ns) {
    const double seconds_left = ((double)deadline_ns - (double)now_ns()) * 1e-9;
    struct contender *next = NULL;
    for (struct contender *each = contenders; each < contenders + contest->worker_count; each++) {
        const bool wants = is_measured(each) ? each->samples.count < MIN_SLICES ||
                                                   each->last_batch_seconds < seconds_left
                                             : each->samples.count == 0;
        if (each->running && wants && (!next || each->spent_seconds < next->spent_seconds)) {
            next = each;
        }
    }
    return next;
}

static bool run_point(const struct contest *contest, struct contender *contenders, size_t index,
                      struct prime_cache *primes, uint64_t start_ns, cb_error *error) {
    const struct bench_point *point = &contest->points[index];
    char op[CB_OP_NAME_SIZE];
    cb_op_name(point->op, op);
    const double done = (double)index / (double)contest->point_count;
    progress_show(done, "%s", op);

    bool wanted = false;
    for (size_t i = 0; i < contest->worker_count; i++) {
        enter(contest, &contenders[i], point);
        wanted |= contenders[i].running;
    }
    if (!wanted) {
        return true;
    }
    struct arena arena = {0};
    struct bench_request request;
    const bool built = workload_build(point, contest->oracle, primes, &arena, &request, error);
    for (size_t i = 0; built && i < contest->worker_count; i++) {
        if (contenders[i].running) {
            load(contest, &contenders[i], request);
        }
    }
    arena_free(&arena);

    /* An overrun is made up by later points, but none gets less than half of its share. */
    const double left = contest->seconds - seconds_since(start_ns);
    const double share = fmax(left / (double)(contest->point_count - index),
                              contest->seconds / (double)contest->point_count / 2);
    const uint64_t deadline = now_ns() + (uint64_t)(share * 1e9);
    for (struct contender *next; built && (next = next_in_turn(contest, contenders, deadline));) {
        progress_show(done, "%s", op);
        take_turn(contest, next);
    }
    for (struct contender *each = contenders; each < contenders + contest->worker_count; each++) {
        if (each->running && each->samples.count > 0) {
            results_add(contest->results, "measurements",
                        describe_measurement(worker_spec(each->worker), each->info, &each->point,
                                             &each->samples));
        }
        samples_free(&each->samples);
    }
    return built;
}

bool contest_run(const struct contest *contest, cb_error *error) {
    struct contender *contenders = xcalloc(contest->worker_count, sizeof *contenders);
    for (size_t i = 0; i < contest->worker_count; i++) {
        contenders[i].worker = contest->workers[i];
        contenders[i].info = worker_info(contest->workers[i]);
    }
    struct prime_cache primes = {0};
    const uint64_t start = now_ns();
    bool going = true;
    for (size_t i = 0; going && i < contest->point_count; i++) {
        going = run_point(contest, contenders, i, &primes, start, error);
    }
    progress_clear();
    arena_free(&primes.arena);
    free(contenders);
    return going;
}
