/* A backend with nothing around it. Its claim of constant time is about its own code, so the
 * library must neither hide a leak, by blinding, nor be blamed for its own branches, on a tag or
 * while it completes a key. So jobs go through the library once, to a recorder that stands in the
 * backend's place, and what that was given is then handed to the backend itself. */
#ifndef HARNESS_WORKER_SERVER_BARE_H
#define HARNESS_WORKER_SERVER_BARE_H

#include "harness/worker/messages.h"

/* The key's parts, the task's inputs and its tag all lie in `bytes`. So one job can take the place
 * of another of the same lengths by a copy of those alone. */
struct bare_job {
    cb_key_material key; /* its size is 0 if there is none */
    cb_task task;
    uint8_t *bytes;
    size_t len;
};

/* Fills in one of `jobs` for each of the request's, unless the library refuses any. */
cb_status bare_record(cb_backend *backend, const struct run_request *request, struct bare_job *jobs,
                      struct arena *arena, cb_error *error);

struct bare_job bare_copy(cb_op op, const struct bare_job *job, struct arena *arena);

struct bare_batch {
    cb_backend *backend;
    const struct bare_job *jobs;
    void **keys;
    uint64_t key_count; /* how many are prepared; the jobs take them in turn */
    cb_work work;
    cb_status failure; /* the latest, with its words */
    cb_error error;
};

struct bare_batch bare_batch_of(cb_backend *backend, cb_op op, const struct bare_job *jobs,
                                uint64_t count, struct arena *arena);

/* Frees any keys, and prepares those of the first `count` jobs. */
bool bare_prepare_keys(struct bare_batch *batch, uint64_t count);

/* The three steps of a run. The last is false, with words, unless every task came to a result or to
 * a verdict on its tag. */
void bare_load(struct bare_batch *batch);
cb_status bare_run(struct bare_batch *batch);
bool bare_succeeded(struct bare_batch *batch, cb_status status);

#endif
