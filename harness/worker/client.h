/* The caller's side of a worker: one process that holds one open backend. */
#ifndef HARNESS_WORKER_CLIENT_H
#define HARNESS_WORKER_CLIENT_H

#include <cipherbed/cipherbed.h>
#include <stdbool.h>
#include <stddef.h>

#include "harness/worker/messages.h"

/* How to start workers. It must outlive them. */
struct launch {
    char *const *argv;      /* any --via words, then the worker's path; ends with NULL */
    double timeout_seconds; /* one that takes longer over a request has hung; 0: no limit */
    bool stops_on_trouble;  /* see workers_trouble */
};

/* On failure the process is gone, `error` says how it ended, and the next request starts another.
 */
enum worker_outcome { WORKER_OK, WORKER_CRASHED, WORKER_HUNG };

struct worker;

/* Starts nothing yet. `spec` is copied; it is NULL for a worker that only answers worker_survey. */
struct worker *worker_new(const struct launch *launch, const char *spec);
void worker_free(struct worker *worker);

/* Ends the process until the next request needs one. */
void worker_stop(struct worker *worker);

/* Shortens the time-out for this worker's jobs, though not for opening; 0 restores it. */
void worker_shorten_timeout(struct worker *worker, double seconds);

/* Tries `count` of the equal parts of a request, and says whether the worker answered. */
typedef bool worker_trial(struct worker *worker, uint64_t count, void *context);

/* After a request of this many parts has hung. Tries ever more of them, and returns the seconds to
 * allow for all if that shows the request to be merely long. Otherwise it did hang, and this is 0.
 */
double worker_time_needed(struct worker *worker, uint64_t parts, worker_trial *trial,
                          void *context);

/* Lengthens the time-out to this, if it is shorter; 0 restores it. */
void worker_lengthen_timeout(struct worker *worker, double seconds);

/* For a signal handler: every request from now on fails rather than waits. */
void workers_interrupt(void);
bool workers_interrupted(void);

/* NULL, or why a worker failed through no fault of its backend: for want of descriptors, memory or
 * processes, say. The workers have then been interrupted. Only with `stops_on_trouble`. */
const char *workers_trouble(void);

/* The spec as the user typed it. */
const char *worker_spec(const struct worker *worker);

/* Describes the worker's machine and names its backends. The answer lives as long as the worker. */
enum worker_outcome worker_survey(struct worker *worker, const struct survey **survey,
                                  cb_error *error);

/* Opens the backend. `*status` is cb_open's, with its words in `error`. */
enum worker_outcome worker_open(struct worker *worker, cb_status *status, cb_error *error);

/* What the backend said of itself; NULL until it has been opened. */
const cb_info *worker_info(const struct worker *worker);

/* Prepares the keys, runs the jobs and frees the keys. The result lives until the worker's next
 * request. */
enum worker_outcome worker_run(struct worker *worker, const struct run_request *request,
                               const struct run_result **result, cb_error *error);

/* Loads a benchmark, then times one slice of it. `verdict` says whether a figure may be taken. */
enum worker_outcome worker_bench_load(struct worker *worker, const struct bench_request *request,
                                      struct verdict *verdict, cb_error *error);
enum worker_outcome worker_bench_slice(struct worker *worker, struct slice_request request,
                                       struct slice *slice, cb_error *error);

/* The result lives until the worker's next request. */
enum worker_outcome worker_seek_leak(struct worker *worker, const struct leak_request *request,
                                     struct leak_result *result, cb_error *error);

/* Needs no backend. The answer lives until the worker's next request. */
enum worker_outcome worker_time_instructions(struct worker *worker, struct instruction_costs *costs,
                                             cb_error *error);

#endif
