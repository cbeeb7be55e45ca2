#include "harness/worker/server/run.h"

#include <string.h>

#include "harness/core/ops.h"

/* Output starts as this, so that a backend that writes nothing cannot match by luck. */
#define UNWRITTEN 0xa5

struct prepared_key {
    cb_key *key;
    cb_status status;
    const char *message;
};

static const char *keep_message(struct arena *arena, const cb_error *error) {
    return arena_copy(arena, error->message, strlen(error->message));
}

static struct prepared_key *prepare_keys(cb_backend *backend, const struct run_request *request,
                                         struct arena *arena) {
    struct prepared_key *keys = arena_alloc(arena, request->key_count, sizeof *keys);
    for (uint64_t i = 0; i < request->key_count; i++) {
        cb_error error;
        keys[i].status = cb_key_new(backend, request->op, &request->keys[i], &keys[i].key, &error);
        keys[i].message = keys[i].status == CB_OK ? "" : keep_message(arena, &error);
    }
    return keys;
}

static cb_job lay_out(cb_op op, const struct job_request *request, struct arena *arena) {
    const uint64_t out_len = cb_op_output_length(op, request->in.len);
    const uint64_t room =
        request->in_place && request->in.len > out_len ? request->in.len : out_len;
    uint8_t *out = memset(arena_alloc(arena, room, 1), UNWRITTEN, room);
    /* A longer tag is refused before it is read. */
    uint8_t *tag = memset(arena_alloc(arena, BLOCK_BYTES, 1), UNWRITTEN, BLOCK_BYTES);
    if (request->tag.data && request->tag.len <= BLOCK_BYTES) {
        memcpy(tag, request->tag.data, request->tag.len);
    }
    return (cb_job){
        .in = request->in_place ? memcpy(out, request->in.data, request->in.len) : request->in.data,
        .in_len = request->in.len,
        .out = out,
        .out_len = out_len,
        .iv = request->iv.data,
        .iv_len = request->iv.len,
        .aad = request->aad.data,
        .aad_len = request->aad.len,
        .tag = tag,
        .tag_len = request->tag.len,
    };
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

void run_jobs(cb_backend *backend, const struct run_request *request, struct arena *arena,
              struct run_result *result) {
    struct prepared_key *keys = prepare_keys(backend, request, arena);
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
        *job = lay_out(request->op, wanted, arena);
        job->key = key.key;
        job->user = &results[i];
        job->status = CB_TOO_LARGE; /* stands if the batch has too many jobs to be read */
    }

    cb_error error = {0};
    const cb_status first_failure = cb_run(backend, &batch, &error);
    const char *first_message = keep_message(arena, &error);
    for (uint64_t i = 0; i < batch.count; i++) {
        const cb_job *job = &batch.jobs[i];
        struct job_result *outcome = job->user;
        outcome->status = job->status;
        if (job->status == CB_OK || job->status == CB_AUTH_FAILED) {
            outcome->out = (cb_bytes){job->out, job->out_len};
        }
        if (job->status == CB_OK) {
            outcome->tag = (cb_bytes){
                job->tag, CB_OP_ALGORITHM(request->op) == CB_AES_GCM_ENC ? job->tag_len : 0};
        } else if (was_refused(job->status)) {
            outcome->message = explain_alone(backend, batch, *job, arena);
        } else {
            outcome->message =
                job->status == first_failure ? first_message : cb_status_name(job->status);
        }
    }
    for (uint64_t i = 0; i < request->key_count; i++) {
        cb_key_free(keys[i].key);
    }
    *result = (struct run_result){results, request->job_count};
}
