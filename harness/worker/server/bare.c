#include "harness/worker/server/bare.h"

#include <sys/param.h>

#include "harness/core/backend.h"

/* Some devices take longer over a buffer that is not aligned, so all jobs lie alike. */
#define ALIGNMENT 128
#define TAG_BYTES sizeof((cb_task){0}.tag)

static uint8_t *aligned_bytes(struct arena *arena, size_t len) {
    uint8_t *bytes = arena_alloc(arena, len + ALIGNMENT, 1);
    return bytes + -(uintptr_t)bytes % ALIGNMENT;
}

static uint8_t *append(struct bare_job *job, const uint8_t *data, size_t len) {
    uint8_t *place = job->bytes + job->len;
    job->len += roundup(len, TAG_BYTES);
    return len ? memcpy(place, data, len) : place;
}

struct bare_job bare_copy(cb_op op, const struct bare_job *job, struct arena *arena) {
    const cb_task *task = &job->task;
    const uint64_t out_len = cb_op_output_length(op, task->len);
    size_t room = task->len + task->iv_len + task->aad_len + out_len + ALIGNMENT * 2;
    for (size_t part = 0; part < CB_KEY_PARTS; part++) {
        room += key_part(&job->key, part)->len;
    }
    struct bare_job copy = {job->key, *task, aligned_bytes(arena, room), 0};
    copy.task.in = append(&copy, task->in, task->len);
    if (task->out == task->in) {
        copy.len = MAX(copy.len, roundup(out_len, TAG_BYTES));
    }
    copy.task.out = task->out == task->in ? copy.bytes : aligned_bytes(arena, out_len);
    copy.task.iv = append(&copy, task->iv, task->iv_len);
    copy.task.aad = append(&copy, task->aad, task->aad_len);
    for (size_t part = 0; part < CB_KEY_PARTS; part++) {
        cb_bytes *bytes = key_part(&copy.key, part);
        bytes->data = bytes->data ? append(&copy, bytes->data, bytes->len) : NULL;
    }
    append(&copy, task->tag, TAG_BYTES);
    return copy;
}

/* ---- The recorder */

struct recorder {
    struct arena *arena;
    struct bare_job *jobs;
    uint64_t count;
};

static cb_status record_key(void *instance, cb_op op, const cb_key_material *material, void **key,
                            cb_error *error) {
    (void)op, (void)error;
    const struct recorder *recorder = instance;
    *key = arena_copy(recorder->arena, material, sizeof *material);
    for (size_t part = 0; part < CB_KEY_PARTS; part++) {
        cb_bytes *bytes = key_part(*key, part);
        *bytes = bytes->data ? arena_bytes(recorder->arena, *bytes) : *bytes;
    }
    return CB_OK;
}

static cb_status record_task(void *instance, cb_work *work, cb_error *error) {
    (void)error;
    struct recorder *recorder = instance;
    cb_task *task = work->tasks;
    const struct bare_job job = {
        task->key ? *(const cb_key_material *)task->key : (cb_key_material){0}, .task = *task};
    recorder->jobs[recorder->count++] = bare_copy(work->op, &job, recorder->arena);
    task->status = CB_UNSUPPORTED; /* so that the library looks for no result */
    return CB_OK;
}

static void swap_backend(cb_backend *backend, cb_backend *other) {
    const cb_backend before = *backend;
    backend->table = other->table;
    backend->instance = other->instance;
    backend->run_argument = other->run_argument;
    *other = before;
}

static uint8_t *take_buffer(void *arena, uint32_t buffer, uint64_t len, const uint8_t *own) {
    (void)buffer, (void)own;
    return arena_alloc(arena, len, 1);
}

static cb_status record_jobs(cb_backend *backend, const struct run_request *request,
                             const struct recorder *recorder, cb_error *error) {
    const cb_description d = describe(request->op);
    const cb_key_material *material = NULL;
    cb_key *key = NULL;
    cb_status status = CB_OK;
    for (uint64_t i = 0; i < request->job_count && recorder->count == i; i++) {
        const struct job *job = &request->jobs[i];
        if (job->key != material) {
            cb_key_free(key);
            key = NULL;
            material = job->key;
            status = cb_key_new(backend, request->op, material, &key, error);
            if (status != CB_OK) {
                return status;
            }
        }
        cb_job built = job_lay_out(&d, job, take_buffer, recorder->arena);
        job_fill(&d, job, &built);
        built.key = key;
        status = cb_run(
            backend, &(cb_batch){sizeof(cb_batch), request->op, &built, 1, .flags = request->flags},
            error);
    }
    cb_key_free(key);
    return recorder->count == request->job_count ? CB_OK : status;
}

cb_status bare_record(cb_backend *backend, const struct run_request *request, struct bare_job *jobs,
                      struct arena *arena, cb_error *error) {
    struct recorder recorder = {arena, jobs, 0};
    cb_backend other = {
        {.name = backend->table.name, .prepare_key = record_key, .run = record_task},
        .instance = &recorder,
        .run_argument = &recorder};
    swap_backend(backend, &other);
    const cb_status status = record_jobs(backend, request, &recorder, error);
    swap_backend(backend, &other);
    return status;
}

/* ---- The backend itself */

struct bare_batch bare_batch_of(cb_backend *backend, cb_op op, const struct bare_job *jobs,
                                uint64_t count, struct arena *arena) {
    return (struct bare_batch){
        backend, jobs, arena_alloc(arena, count, sizeof(void *)),
        .work = {sizeof(cb_work), op, arena_alloc(arena, count, sizeof(cb_task)), .count = count}};
}

bool bare_prepare_keys(struct bare_batch *batch, uint64_t count) {
    const cb_backend *backend = batch->backend;
    for (; batch->key_count > 0; batch->key_count--) {
        if (backend->table.free_key) {
            backend->table.free_key(backend->instance, batch->work.op,
                                    batch->keys[batch->key_count - 1]);
        }
    }
    for (; batch->jobs->key.size && batch->key_count < count; batch->key_count++) {
        const cb_status status =
            backend->table.prepare_key
                ? backend->table.prepare_key(backend->instance, batch->work.op,
                                             &batch->jobs[batch->key_count].key,
                                             &batch->keys[batch->key_count], &batch->error)
                : cb_fail(&batch->error, CB_DEVICE_ERROR, "it has no prepare_key");
        if (status != CB_OK) {
            return bare_succeeded(batch, status);
        }
    }
    return true;
}

void bare_load(struct bare_batch *batch) {
    batch->work.ticket = NULL;
    for (uint64_t i = 0; i < batch->work.count; i++) {
        const struct bare_job *job = &batch->jobs[i];
        cb_task *task = &batch->work.tasks[i];
        *task = job->task;
        task->key = batch->key_count ? batch->keys[i % batch->key_count] : NULL;
        memcpy(task->tag, job->bytes + job->len - TAG_BYTES, TAG_BYTES);
    }
}

cb_status bare_run(struct bare_batch *batch) {
    return batch->backend->table.run(batch->backend->run_argument, &batch->work, &batch->error);
}

bool bare_succeeded(struct bare_batch *batch, cb_status status) {
    for (uint64_t i = 0; i < batch->work.count && status == CB_OK; i++) {
        const cb_task *task = &batch->work.tasks[i];
        status = task->status == CB_AUTH_FAILED && task->tag_len ? CB_OK : task->status;
    }
    if (status != CB_OK && !*batch->error.message) {
        cb_fail(&batch->error, status, "%s", cb_status_name(status));
    }
    batch->failure = status;
    return status == CB_OK;
}
