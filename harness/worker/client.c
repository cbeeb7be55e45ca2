#include "harness/worker/client.h"

#include <cipherbed/backend.h>
#include <stdlib.h>

#include "harness/util/time.h"
#include "harness/worker/frame.h"
#include "harness/worker/process.h"

#define GRACE_SECONDS 5.0
#define TRIAL_GROWTH 16
#define TIME_MARGIN 4.0 /* over what a trial leads us to expect */

static cb_error trouble;

struct worker {
    const struct launch *launch;
    char *spec;
    struct process process;
    double shortened_seconds, allowed_seconds;
    bool is_open;  /* in the running process */
    bool answered; /* the running process has; until then, no backend has run in it */

    /* Each answer points into the wire beside it. */
    struct wire survey_wire, info_wire, reply;
    struct survey survey;
    cb_info info;
    struct run_result result;
};

struct worker *worker_new(const struct launch *launch, const char *spec) {
    struct worker *worker = xcalloc(1, sizeof *worker);
    worker->launch = launch;
    worker->spec = xstrdup(spec ? spec : "");
    return worker;
}

void worker_stop(struct worker *worker) {
    process_stop(&worker->process, GRACE_SECONDS, NULL);
    worker->is_open = false;
}

void worker_free(struct worker *worker) {
    if (worker) {
        worker_stop(worker);
        wire_free(&worker->survey_wire);
        wire_free(&worker->info_wire);
        wire_free(&worker->reply);
        free(worker->spec);
        free(worker);
    }
}

void worker_shorten_timeout(struct worker *worker, double seconds) {
    worker->shortened_seconds = seconds;
}

void worker_lengthen_timeout(struct worker *worker, double seconds) {
    worker->allowed_seconds = seconds;
}

void workers_interrupt(void) {
    frame_interrupted = 1;
}

bool workers_interrupted(void) {
    return frame_interrupted;
}

const char *workers_trouble(void) {
    return *trouble.message ? trouble.message : NULL;
}

static enum worker_outcome own_trouble(const struct worker *worker, const cb_error *why,
                                       cb_error *error) {
    if (worker->launch->stops_on_trouble && !frame_interrupted) {
        trouble = *why;
        workers_interrupt();
    }
    cb_fail(error, CB_DEVICE_ERROR, "%s", why->message);
    return WORKER_CRASHED;
}

const char *worker_spec(const struct worker *worker) {
    return worker->spec;
}

const cb_info *worker_info(const struct worker *worker) {
    return worker->info.size ? &worker->info : NULL;
}

static double timeout_seconds(const struct worker *worker) {
    const double usual = worker->launch->timeout_seconds, hurried = worker->shortened_seconds;
    if (usual > 0 && worker->allowed_seconds > usual) {
        return worker->allowed_seconds;
    }
    return worker->is_open && hurried > 0 && hurried < usual ? hurried : usual;
}

static uint64_t deadline(const struct worker *worker) {
    const double timeout = timeout_seconds(worker);
    return timeout > 0 ? now_ns() + (uint64_t)(timeout * (double)NS_PER_SECOND) : NO_DEADLINE;
}

static enum worker_outcome abandon(struct worker *worker, enum frame_outcome why, cb_error *error) {
    cb_error ending = {0};
    const double waited = timeout_seconds(worker);
    process_stop(&worker->process, why == FRAME_CLOSED ? GRACE_SECONDS : 0, &ending);
    worker->is_open = false;
    if (why == FRAME_LATE) {
        cb_fail(error, CB_DEVICE_ERROR, "the worker hung: no answer in %.3g s (see --timeout)",
                waited);
        return WORKER_HUNG;
    }
    cb_fail(error, CB_DEVICE_ERROR, "the worker %s",
            why == FRAME_CLOSED          ? ending.message
            : why == FRAME_OTHER_VERSION ? "belongs to another version of cipherbed"
                                         : "sent something other than a reply");
    return WORKER_CRASHED;
}

/* Sends `request`, frees it, and leaves the answer in worker->reply. */
static enum worker_outcome exchange(struct worker *worker, enum message_type type,
                                    struct wire *request, cb_error *error) {
    struct process *process = &worker->process;
    cb_error why = {0};
    worker->answered &= process->pid != 0;
    if (process->pid == 0 && !process_start(process, worker->launch->argv, &why)) {
        wire_free(request);
        return own_trouble(worker, &why, error);
    }
    enum frame_outcome outcome = frame_send(process->input, type, request, deadline(worker));
    wire_free(request);
    outcome = outcome == FRAME_CLOSED ? FRAME_OK : outcome; /* it may have said why it ended */
    uint32_t reply_type = MESSAGE_STILL_WORKING;
    while (outcome == FRAME_OK && reply_type == MESSAGE_STILL_WORKING) {
        outcome = frame_receive(process->output, &reply_type, &worker->reply, deadline(worker));
        worker->answered |= outcome == FRAME_OK;
    }
    const bool ending = reply_type == MESSAGE_EXITING || reply_type == MESSAGE_OWN_TROUBLE;
    if (outcome == FRAME_OK && ending && worker->reply.len > 0) {
        const size_t len = worker->reply.len;
        cb_fail(&why, CB_DEVICE_ERROR, "%.*s", len < 500 ? (int)len : 500, worker->reply.data);
        worker_stop(worker);
        cb_fail(error, CB_DEVICE_ERROR, "%s", why.message);
        return reply_type == MESSAGE_OWN_TROUBLE ? own_trouble(worker, &why, error)
                                                 : WORKER_CRASHED;
    }
    if (outcome == FRAME_OK && reply_type != type) {
        outcome = FRAME_GARBAGE;
    }
    if (outcome != FRAME_OK && !worker->answered) {
        abandon(worker, outcome, &why);
        return own_trouble(worker, &why, error);
    }
    return outcome == FRAME_OK ? WORKER_OK : abandon(worker, outcome, error);
}

static enum worker_outcome check_reply(struct worker *worker, cb_error *error) {
    return wire_finished(&worker->reply) ? WORKER_OK : abandon(worker, FRAME_GARBAGE, error);
}

static void keep_reply(struct worker *worker, struct wire *home) {
    wire_free(home);
    *home = worker->reply;
    worker->reply = (struct wire){0};
}

enum worker_outcome worker_survey(struct worker *worker, const struct survey **survey,
                                  cb_error *error) {
    struct wire request = {0};
    enum worker_outcome outcome = exchange(worker, MESSAGE_SURVEY, &request, error);
    if (outcome == WORKER_OK) {
        wire_survey(&worker->reply, &worker->survey);
        outcome = check_reply(worker, error);
        keep_reply(worker, &worker->survey_wire);
        *survey = &worker->survey;
    }
    return outcome;
}

enum worker_outcome worker_open(struct worker *worker, cb_status *status, cb_error *error) {
    *status = worker->is_open ? CB_OK : CB_DEVICE_ERROR;
    if (worker->is_open) {
        return WORKER_OK;
    }
    struct wire request = {0};
    const char *spec = worker->spec;
    wire_text(&request, &spec);
    enum worker_outcome outcome = exchange(worker, MESSAGE_OPEN, &request, error);
    if (outcome != WORKER_OK) {
        return outcome;
    }
    struct open_result result = {0};
    wire_open_result(&worker->reply, &result);
    outcome = check_reply(worker, error);
    if (outcome != WORKER_OK) {
        return outcome;
    }
    *status = result.verdict.status;
    worker->is_open = *status == CB_OK;
    if (!worker->is_open) {
        cb_unavailable(error, result.verdict.message, result.verdict.fix);
        worker_stop(worker);
    } else if (!worker_info(worker)) { /* after a restart, callers still hold the first one */
        worker->info = result.info;
        keep_reply(worker, &worker->info_wire);
    }
    return WORKER_OK;
}

static enum worker_outcome ask_backend(struct worker *worker, enum message_type type,
                                       struct wire *request, cb_error *error) {
    cb_status status;
    const enum worker_outcome outcome = worker_open(worker, &status, error);
    if (outcome != WORKER_OK || status != CB_OK) {
        wire_free(request);
        return outcome == WORKER_OK ? WORKER_CRASHED : outcome;
    }
    return exchange(worker, type, request, error);
}

/* A long call and an endless loop look alike from outside, so smaller requests are tried. The
 * smallest comes first, so that a backend that always hangs costs just one more time-out. */
double worker_time_needed(struct worker *worker, uint64_t parts, worker_trial *trial,
                          void *context) {
    const double before = worker->allowed_seconds, waited = timeout_seconds(worker);
    uint64_t divisor = 1;
    while (divisor < parts) {
        divisor *= TRIAL_GROWTH;
    }
    double needed = 0;
    for (uint64_t count = 1; divisor > 1; divisor /= TRIAL_GROWTH) {
        cb_status status;
        worker_lengthen_timeout(worker, needed);
        const bool open = !frame_interrupted && worker_open(worker, &status, NULL) == WORKER_OK;
        const uint64_t start = now_ns(), next = parts / (divisor / TRIAL_GROWTH);
        if (!open || !trial(worker, count, context)) {
            needed = 0;
            break;
        }
        needed = TIME_MARGIN * seconds_since(start) * (double)next / (double)count;
        count = next;
    }
    worker_lengthen_timeout(worker, before);
    return needed > waited ? needed : 0;
}

static enum worker_outcome run_once(struct worker *worker, const struct run_request *request,
                                    const struct run_result **result, cb_error *error) {
    struct wire wire = {0};
    wire_run_request(&wire, (struct run_request *)request);
    const enum worker_outcome outcome = ask_backend(worker, MESSAGE_RUN, &wire, error);
    if (outcome != WORKER_OK) {
        return outcome;
    }
    wire_run_result(&worker->reply, &worker->result);
    worker->reply.malformed |= worker->result.job_count != request->job_count;
    *result = &worker->result;
    return check_reply(worker, error);
}

static bool try_first_jobs(struct worker *worker, uint64_t count, void *whole) {
    struct run_request first = *(const struct run_request *)whole;
    const struct run_result *result;
    first.job_count = count;
    return run_once(worker, &first, &result, NULL) == WORKER_OK;
}

enum worker_outcome worker_run(struct worker *worker, const struct run_request *request,
                               const struct run_result **result, cb_error *error) {
    enum worker_outcome outcome = run_once(worker, request, result, error);
    if (outcome == WORKER_HUNG && worker->shortened_seconds == 0) {
        const double needed =
            worker_time_needed(worker, request->job_count, try_first_jobs, (void *)request);
        worker_lengthen_timeout(worker, needed);
        outcome = needed > 0 ? run_once(worker, request, result, error) : outcome;
        worker_lengthen_timeout(worker, 0);
    }
    return outcome;
}

enum worker_outcome worker_bench_load(struct worker *worker, const struct bench_request *request,
                                      struct verdict *verdict, cb_error *error) {
    struct wire wire = {0};
    wire_bench_request(&wire, (struct bench_request *)request);
    const enum worker_outcome outcome = ask_backend(worker, MESSAGE_BENCH_LOAD, &wire, error);
    if (outcome != WORKER_OK) {
        return outcome;
    }
    wire_verdict(&worker->reply, verdict);
    return check_reply(worker, error);
}

enum worker_outcome worker_bench_slice(struct worker *worker, struct slice_request request,
                                       struct slice *slice, cb_error *error) {
    struct wire wire = {0};
    wire_slice_request(&wire, &request);
    const enum worker_outcome outcome = ask_backend(worker, MESSAGE_BENCH_SLICE, &wire, error);
    if (outcome != WORKER_OK) {
        return outcome;
    }
    wire_slice(&worker->reply, slice);
    return check_reply(worker, error);
}

enum worker_outcome worker_seek_leak(struct worker *worker, const struct leak_request *request,
                                     struct leak_result *result, cb_error *error) {
    struct wire wire = {0};
    wire_leak_request(&wire, (struct leak_request *)request);
    const enum worker_outcome outcome = ask_backend(worker, MESSAGE_LEAK, &wire, error);
    if (outcome != WORKER_OK) {
        return outcome;
    }
    wire_leak_result(&worker->reply, result);
    return check_reply(worker, error);
}

enum worker_outcome worker_time_instructions(struct worker *worker, struct instruction_costs *costs,
                                             cb_error *error) {
    struct wire request = {0};
    const enum worker_outcome outcome = exchange(worker, MESSAGE_INSTRUCTIONS, &request, error);
    if (outcome != WORKER_OK) {
        return outcome;
    }
    wire_instruction_costs(&worker->reply, costs);
    return check_reply(worker, error);
}
