/* Runs a request's jobs, and sees whether the backend kept within their buffers. */
#include <sys/param.h>

#include "harness/worker/server/fence.h"
#include "harness/worker/server/requests.h"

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
        copy = fence_alloc("key", material.secret.len, (struct alignment){0});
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

/* One request's jobs, on their way through the backend. */
struct running {
    cb_backend *backend;
    const struct run_request *request;
    cb_description description;
    struct arena *arena;
    struct alignment alignment; /* of the job that is being laid out */
    struct job_result *results;
    cb_bytes *previous;   /* for each job of a Monte Carlo batch */
    cb_batch **in_flight; /* the oldest first */
    size_t in_flight_count;
};

/* A backend never sees the caller's tag, or an empty IV or AAD. */
static bool needs_fence(uint32_t buffer, uint64_t len) {
    return buffer == CB_BUFFER_IN || buffer == CB_BUFFER_OUT || (len && buffer != CB_BUFFER_TAG);
}

static uint8_t *take_buffer(void *context, uint32_t buffer, uint64_t len, const uint8_t *own) {
    const struct running *r = context;
    if (!r->request->fenced || !needs_fence(buffer, len)) {
        return own ? (uint8_t *)own : arena_alloc(r->arena, len, 1);
    }
    struct alignment alignment = r->alignment;
    if (buffer == CB_BUFFER_IN) { /* so that input and output are misaligned unlike each other */
        alignment.offset = alignment.offset * 3 % (MAX_OFFSET + 1);
    }
    return fence_alloc(buffer_rule(r->description.fields, buffer).noun, len, alignment);
}

/* Holds the bytes of an input, from `start` on, to the `unit` that it was filled with. */
static const char *changed(struct arena *arena, const char *noun, cb_bytes place, uint64_t start,
                           cb_bytes unit) {
    for (uint64_t at = start; at < place.len && unit.data && unit.len > 0; at++) {
        if (place.data[at] != unit.data[at < unit.len ? at : at % unit.len]) {
            return arena_printf(arena, "the backend changed byte %llu of the %s",
                                (unsigned long long)at, noun);
        }
        if (at == start + unit.len &&
            !memcmp(place.data + start, place.data + at, place.len - at)) {
            break;
        }
    }
    return NULL;
}

static const char *find_overrun(const struct running *r, const struct job *job,
                                const cb_job *built) {
    const cb_description *d = &r->description;
    const bool overwrites = job->in_place && built->status != CB_UNSUPPORTED;
    const char *words = fence_overrun(r->arena, "output", built->out,
                                      MAX(built->out_len, job->in_place ? built->in_len : 0));
    for (size_t i = 0; i < d->field_count && !words; i++) {
        const cb_bytes place = job_field(d, job, built, i);
        const uint8_t *kept = overwrites && d->fields[i].buffer == CB_BUFFER_IN
                                  ? MAX(place.data, built->out + built->out_len)
                                  : place.data;
        if (!is_written(&d->fields[i])) {
            words = changed(r->arena, d->fields[i].noun, place, (uint64_t)(kept - place.data),
                            job->fields[i]);
        }
    }
    const cb_bytes inputs[] = {[CB_BUFFER_IV] = {built->iv, built->iv_len},
                               [CB_BUFFER_AAD] = {built->aad, built->aad_len},
                               [CB_BUFFER_IN] = {built->in, job->in_place ? 0 : built->in_len}};
    for (uint32_t i = 0; i < COUNT_OF(inputs) && !words; i++) {
        if (inputs[i].len) {
            words = fence_overrun(r->arena, buffer_rule(d->fields, i).noun, inputs[i].data,
                                  inputs[i].len);
        }
    }
    return words;
}

/* In Python each job has an exception of its own, so a failed one is run again too. NULL for any
 * other backend, and if the job does not fail alone. */
static const char *explain_exception(const struct running *r, cb_batch batch, cb_job built) {
    const char *device = fact_value(cb_backend_info(r->backend), "device_type");
    if (strcmp(device, "python") != 0 || r->request->rounds) {
        return NULL;
    }
    job_fill(&r->description, built.user, &built);
    batch.jobs = &built;
    batch.count = 1;
    cb_error error;
    return cb_run(r->backend, &batch, &error) == CB_DEVICE_ERROR ? keep_message(r->arena, &error)
                                                                 : NULL;
}

/* A submitted batch's output is copied as it stands, so that finishing it later does not count. */
static void take_results(const struct running *r, const cb_batch *batch, cb_status first_failure,
                         const cb_error *error) {
    const cb_description *d = &r->description;
    const char *first_message = keep_message(r->arena, error);
    bool has_failed = false;
    for (const cb_job *built = batch->jobs; built < batch->jobs + batch->count; built++) {
        const struct job *job = built->user;
        struct job_result *result = &r->results[job - r->request->jobs];
        result->status = built->status;
        result->overrun = r->request->fenced ? find_overrun(r, job, built) : NULL;
        result->previous = r->previous[built - batch->jobs];
        for (size_t i = 0; i < d->field_count; i++) {
            const cb_bytes place = job_field(d, job, built, i);
            if (is_written(&d->fields[i]) &&
                (built->status == CB_OK || is_refusal(built->status))) {
                result->fields[i] = job->submission ? arena_bytes(r->arena, place) : place;
            }
        }
        if (was_refused(built->status) && !r->request->rounds) {
            result->message = explain_alone(r->backend, *batch, *built, r->arena);
        } else if (built->status != CB_OK) {
            const char *own = built->status == CB_DEVICE_ERROR && has_failed
                                  ? explain_exception(r, *batch, *built)
                                  : NULL;
            result->message = own                              ? own
                              : built->status == first_failure ? first_message
                                                               : cb_status_name(built->status);
        }
        has_failed |= built->status != CB_OK;
    }
}

static void poll_batch(struct running *r, size_t index, bool wait) {
    cb_error error = {0};
    const cb_status status = cb_poll(r->backend, r->in_flight[index], wait, &error);
    if (status != CB_PENDING) {
        take_results(r, r->in_flight[index], status, &error);
        r->in_flight_count--;
        for (size_t i = index; i < r->in_flight_count; i++) {
            r->in_flight[i] = r->in_flight[i + 1];
        }
    }
}

/* Waits for the newest batch, since a faulty backend most likely assumes the oldest. */
static void wait_for_one(struct running *r) {
    poll_batch(r, r->in_flight_count - 1, true);
}

static void submit_batch(struct running *r, cb_batch *batch) {
    cb_error error = {0};
    cb_status status;
    while ((status = cb_submit(r->backend, batch, &error)) == CB_BUSY && r->in_flight_count > 0) {
        wait_for_one(r);
    }
    if (status != CB_OK) {
        take_results(r, batch, status, &error);
        return;
    }
    r->in_flight[r->in_flight_count++] = batch;
    if (r->in_flight_count > 2) {
        poll_batch(r, 0, false);
    }
}

static uint32_t submission_of(const cb_job *job) {
    return ((const struct job *)job->user)->submission;
}

static void run_batches(struct running *r, const cb_batch *all) {
    for (uint64_t first = 0, end = 0; first < all->count; first = end) {
        const uint32_t submission = submission_of(&all->jobs[first]);
        while (end < all->count && submission_of(&all->jobs[end]) == submission) {
            end++;
        }
        cb_batch *batch = arena_copy(r->arena, all, sizeof *all);
        batch->jobs += first;
        batch->count = end - first;
        if (submission) {
            submit_batch(r, batch);
        } else {
            cb_error error = {0};
            take_results(r, batch, cb_run(r->backend, batch, &error), &error);
        }
    }
    while (r->in_flight_count > 0) {
        wait_for_one(r);
    }
}

void run_jobs(cb_backend *backend, const struct run_request *request, struct arena *arena,
              struct run_result *result) {
    struct prepared_key *keys = arena_alloc(arena, request->key_count, sizeof *keys);
    for (uint64_t i = 0; i < request->key_count; i++) {
        keys[i] = prepare_key(backend, request, request->keys[i], arena);
    }
    const uint64_t count = request->job_count;
    struct running r = {.backend = backend,
                        .request = request,
                        .description = describe(request->op),
                        .arena = arena,
                        .results = arena_alloc(arena, count, sizeof(struct job_result)),
                        .previous = arena_alloc(arena, count, sizeof(cb_bytes)),
                        .in_flight = arena_alloc(arena, count, sizeof(cb_batch *))};
    cb_batch batch = {.size = sizeof batch,
                      .op = request->op,
                      .flags = request->flags,
                      .jobs = arena_alloc(arena, count, sizeof(cb_job))};
    for (const struct job *job = request->jobs; job < request->jobs + count; job++) {
        const struct prepared_key key =
            job->key ? keys[job->key - request->keys] : (struct prepared_key){0};
        r.results[job - request->jobs] = (struct job_result){key.status, .message = key.message};
        if (key.status == CB_OK && !request->keys_only) {
            r.alignment = job->alignment;
            cb_job *built = &batch.jobs[batch.count++];
            *built = job_lay_out(&r.description, job, take_buffer, &r);
            job_fill(&r.description, job, built);
            built->key = key.key;
            built->user = (void *)job;
            built->status = CB_TOO_LARGE; /* stands if the batch has too many jobs to be read */
        }
    }
    if (request->rounds) {
        cb_error error = {0};
        take_results(&r, &batch,
                     monte_carlo_run(backend, &batch, request->rounds, r.previous, arena, &error),
                     &error);
    } else {
        run_batches(&r, &batch);
    }
    for (uint64_t i = 0; i < request->key_count; i++) {
        cb_key_free(keys[i].key);
    }
    *result = (struct run_result){.jobs = r.results, .job_count = count};
}
