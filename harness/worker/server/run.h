#ifndef HARNESS_WORKER_SERVER_RUN_H
#define HARNESS_WORKER_SERVER_RUN_H

#include "harness/worker/messages.h"

/* Runs the request as one batch. The result lives in `arena`, and until fence_free_all. */
void run_jobs(cb_backend *backend, const struct run_request *request, struct arena *arena,
              struct run_result *result);

#endif
