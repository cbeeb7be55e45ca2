/* The inner loop of NIST's Monte Carlo tests (AESAVS 6.4, SHAVS 6.4 and ACVP's alternate form). */
#ifndef HARNESS_WORKER_SERVER_MONTE_CARLO_H
#define HARNESS_WORKER_SERVER_MONTE_CARLO_H

#include "harness/worker/messages.h"

/* Whether the request is a chain that can be run. */
bool monte_carlo_fits(const struct run_request *request);

/* Like cb_run, but the jobs advance side by side through `request->rounds` batches. Each one's
 * `user` is its request. It ends with the last output in `out`, and the one before in `tag`. */
cb_status monte_carlo_run(cb_backend *backend, const struct run_request *request, cb_batch *batch,
                          struct arena *arena, cb_error *error);

#endif
