/* The timing loop. */
#ifndef HARNESS_WORKER_SERVER_BENCH_H
#define HARNESS_WORKER_SERVER_BENCH_H

#include "harness/worker/messages.h"

struct bench;

/* Takes over `wire`, into which `request` points. The first thread uses `backend`, and each other
 * opens `spec` for itself. Verdicts live as long as the benchmark. */
struct bench *bench_load(cb_backend *backend, const char *spec, const struct bench_request *request,
                         struct wire *wire, struct verdict *verdict);
void bench_free(struct bench *bench);

void bench_time_slice(struct bench *bench, uint64_t batches, struct slice *slice);

#endif
