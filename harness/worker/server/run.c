#include "harness/worker/server/run.h"

#include <string.h>

#include "harness/core/ops.h"
#include "harness/worker/server/fence.h"
#include "harness/worker/server/layout.h"
#include "harness/worker/server/monte_carlo.h"

struct prepared_key {
    cb_key *key;
    cb_status status;
    const char *message;
};

static const char *keep_message(struct arena *arena, const cb_error *error) {
    return arena_copy(arena, error->message, strlen(error->message));
}

/* A fenced secret is spoilt once it is prepared, which exposes a backend that kept the pointer. */
static struct prepared_key prepare_key(cb_backend *backend, const struct run_request *request,
                                       cb_key_material material, struct arena *arena) {
    uint8_t *copy = NULL;
    if (request->fenced && material.secret.len > 0) {
        copy = fence_alloc("the key", material.secret.len, (struct alignment){0});
        material.secret.data = memcpy(copy, material.secret.data, material.secret.len);
    }
    struct prepared_key prepared = {0};
    cb_error error;
    prepared.status = cb_key_new(backend, request->op, &material, &prepared.key, &error);
    prepared.message = prepared.status == CB_OK ? "" : keep_message(arena, &error);
    for (uint64_t i = 0; copy && i < material.secret.len; i++) {
        copy[i] ^= 0xff;
    }
    return prepared;
}

/* Whether the job was turned away for a reason of its own, and left untouched. */
static bool was_refused(cb_status status) {
    return status == CB_UNSUPPORTED || (status >= CB_BAD_ARGUMENT && status <= CB_OUT_OF_RANGE);
}

/* cb_run explains only a batch's first failure, so a refused job is offered again by itself. */
static const char *explain_alone(cb_backend *backend, cb_batch batch, cb_job job,
                                 struct arena *arena) {
    const cb_status status = job.status;
    batch.jobs = &job;
    batch.count = 1;
    cb_error error;
    return cb_run(backend, &batch, &error) == status ? keep_message(arena, &error)
                                                     : cb_status_name(status);
}

static cb_bytes tag_of(const struct run_request *request, const cb_job *job) {
    const bool makes_tag = CB_OP_ALGORITHM(request->op) == CB_AES_GCM_ENC;
    return (cb_bytes){job->tag, request->rounds ? BLOCK_BYTES : makes_tag ? job->tag_len : 0};
}

static void run_batch(cb_backend *backend, const struct run_request *request, cb_batch *batch,
                      struct arena *arena, struct job_result *results) {
    cb_error error = {0};
    const cb_status first_failure = request->rounds
                                        ? monte_carlo_run(backend, request, batch, arena, &error)
                                        : cb_run(backend, batch, &error);
    const char *first_message = keep_message(arena, &error);
    for (uint64_t i = 0; i < batch->count; i++) {
        const cb_job *job = &batch->jobs[i];
        const struct job_request *wanted = job->user;
        struct job_result *outcome = &results[wanted - request->jobs];
        outcome->status = job->status;
        outcome->trespass = request->fenced ? job_trespass(wanted, job, arena) : NULL;
        if (job->status == CB_OK || job->status == CB_AUTH_FAILED) {
            outcome->out = (cb_bytes){job->out, job->out_len};
        }
        if (job->status == CB_OK) {
            outcome->tag = tag_of(request, job);
        } else if (was_refused(job->status) && !request->rounds) {
            outcome->message = explain_alone(backend, *batch, *job, arena);
        } else {
            outcome->message =
                job->status == first_failure ? first_message : cb_status_name(job->status);
        }
    }
}

void run_jobs(cb_backend *backend, const struct run_request *request, struct arena *arena,
              struct run_result *result) {
    struct prepared_key *keys = arena_alloc(arena, request->key_count, sizeof *keys);
    for (uint64_t i = 0; i < request->key_count; i++) {
        keys[i] = prepare_key(backend, request, request->keys[i], arena);
    }
    struct job_result *results = arena_alloc(arena, request->job_count, sizeof *results);
    cb_batch batch = {.size = sizeof batch,
                      .op = request->op,
                      .flags = request->flags,
                      .jobs = arena_alloc(arena, request->job_count, sizeof(cb_job))};
    for (uint64_t i = 0; i < request->job_count; i++) {
        const struct job_request *wanted = &request->jobs[i];
        const struct prepared_key key =
            wanted->key == NO_KEY ? (struct prepared_key){0} : keys[wanted->key];
        if (key.status != CB_OK) {
            results[i] = (struct job_result){.status = key.status, .message = key.message};
            continue;
        }
        cb_job *job = &batch.jobs[batch.count++];
        *job = job_lay_out(request, wanted, arena);
        job->key = key.key;
        job->user = (void *)wanted;
        job->status = CB_TOO_LARGE; /* stands if the batch has too many jobs to be read */
    }
    run_batch(backend, request, &batch, arena, results);
    for (uint64_t i = 0; i < request->key_count; i++) {
        cb_key_free(keys[i].key);
    }
    *result = (struct run_result){.jobs = results, .job_count = request->job_count};
}
