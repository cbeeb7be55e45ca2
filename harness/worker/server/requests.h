/* What answers each kind of request. */
#ifndef HARNESS_WORKER_SERVER_REQUESTS_H
#define HARNESS_WORKER_SERVER_REQUESTS_H

#include "harness/worker/messages.h"

/* Describes this machine and this build, with no user name, host name or path, and names the
 * installed backends. */
void take_survey(struct arena *arena, struct survey *survey);

/* The result lives in `arena`, and until fence_free_all. */
void run_jobs(cb_backend *backend, const struct run_request *request, struct arena *arena,
              struct run_result *result);

/* Like cb_run, but the jobs advance side by side through the inner loop of NIST's Monte Carlo
 * tests. Each one's `user` is its struct job. `previous` has room for a result for each. */
cb_status monte_carlo_run(cb_backend *backend, cb_batch *batch, uint32_t rounds, cb_bytes *previous,
                          struct arena *arena, cb_error *error);

/* Takes over `wire`, into which `request` points. The first thread uses `backend`, and each other
 * opens `spec` for itself. Verdicts live as long as the benchmark. */
struct bench *bench_load(cb_backend *backend, const char *spec, const struct bench_request *request,
                         struct wire *wire, struct verdict *verdict);
void bench_time_slice(struct bench *bench, const struct slice_request *wanted, struct slice *slice);
void bench_free(struct bench *bench);

/* The result lives in `arena`. */
void seek_leak(cb_backend *backend, const struct leak_request *request, struct arena *arena,
               struct leak_result *result);

#endif
