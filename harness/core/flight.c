#include "harness/core/flight.h"

#include <stdlib.h>

#include "bignum/number.h"
#include "harness/core/validate.h"
#include "harness/ops/rsa/rsa_guard.h"

#define UNGUARDED (CB_RSA_NO_BLINDING | CB_RSA_NO_FAULT_CHECK)

uint8_t zero_block[BLOCK_BYTES];

/* ---- Numbers that the backend gets in place of the caller's */

static bool is_guarded(const struct flight *flight) {
    return flight->rules.algorithm->key == KEY_RSA_PRIVATE && flight->batch->flags != UNGUARDED;
}

static bool reserve_scratch(struct flight *flight, size_t len) {
    if (!flight->scratch) {
        flight->scratch_len = len;
        flight->scratch = calloc(1, len);
    }
    return flight->scratch != NULL;
}

static void release_scratch(struct flight *flight) {
    if (flight->scratch) {
        cb_wipe(flight->scratch, flight->scratch_len);
        free(flight->scratch);
        flight->scratch = NULL;
    }
}

static cb_status reduce_base(struct flight *flight, const cb_job *job, cb_task *task) {
    const cb_bytes n = job->key->n;
    if (task->len == n.len && is_below(task->in, n)) {
        return CB_OK;
    }
    if (!reserve_scratch(flight, flight->batch->count * n.len)) {
        return CB_NO_MEMORY;
    }
    uint8_t *share = (uint8_t *)flight->scratch + flight->work.count * n.len;
    struct number base, modulus, reduced;
    number_read(&base, (cb_bytes){task->in, task->len});
    number_read(&modulus, n);
    number_divide(NULL, &reduced, &base, &modulus);
    number_write(&reduced, share, n.len);
    cb_wipe(&base, sizeof base);
    cb_wipe(&reduced, sizeof reduced);
    task->in = share;
    task->len = n.len;
    return CB_OK;
}

static cb_status guard_task(struct flight *flight, const cb_job *job, cb_task *task) {
    cb_key *key = (cb_key *)job->key; /* const to the caller; the blinding state is ours */
    if (!key->guard) {
        key->guard = guard_key_new(key->n, key->e);
    }
    if (!key->guard ||
        !reserve_scratch(flight, guarded_batch_size(flight->batch->count, job->in_len))) {
        return CB_NO_MEMORY;
    }
    guard_add(flight->scratch, key->guard, task);
    return CB_OK;
}

/* A failure takes the place of the backend's outcome, and the backend is given nothing. */
static void guard_inputs(struct flight *flight) {
    cb_backend *backend = (cb_backend *)flight->rules.backend; /* its lanes are ours too */
    flight->outcome =
        guard_begin(flight->scratch, &backend->lanes, flight->batch->flags, &flight->said);
    if (flight->outcome != CB_OK) {
        flight->work.count = 0;
    }
}

/* ---- Chaining: the next IV waits in the task's unused tag, since `in` and `iv` may be
 * overwritten.
 */

static void foresee_next_iv(uint32_t algorithm, const cb_job *job, uint8_t next[BLOCK_BYTES]) {
    memcpy(next, job->iv, BLOCK_BYTES);
    if (algorithm == CB_AES_CTR) {
        uint64_t carry = (job->in_len + BLOCK_BYTES - 1) / BLOCK_BYTES;
        for (size_t i = BLOCK_BYTES; i-- > 0; carry >>= 8) {
            carry += next[i];
            next[i] = (uint8_t)carry;
        }
    } else if (algorithm == CB_AES_CBC_DEC && job->in_len) {
        memcpy(next, job->in + job->in_len - BLOCK_BYTES, BLOCK_BYTES);
    }
}

static void deliver_next_iv(uint32_t algorithm, cb_job *job, const cb_task *task) {
    const bool from_output = algorithm == CB_AES_CBC_ENC && job->in_len;
    memcpy(job->next_iv, from_output ? job->out + job->in_len - BLOCK_BYTES : task->tag,
           BLOCK_BYTES);
}

/* ---- Jobs to tasks */

static void fill_task(cb_task *task, const cb_job *job) {
    task->key = job->key ? job->key->prepared : NULL;
    task->in = job->in ? job->in : zero_block;
    task->out = job->out ? job->out : zero_block;
    task->len = job->in_len;
    task->iv = job->iv_len ? job->iv : zero_block;
    task->iv_len = job->iv_len;
    task->aad = job->aad ? job->aad : zero_block;
    task->aad_len = job->aad_len;
    memset(task->tag, 0, sizeof task->tag); /* or a stale one could pass for the backend's work */
    task->tag_len = (uint32_t)job->tag_len;
    task->status = CB_OK;
}

/* What only some operations need. */
static cb_status adjust_task(struct flight *flight, const cb_job *job, cb_task *task) {
    const uint32_t algorithm = flight->rules.algorithm->id;
    if (job->next_iv) {
        foresee_next_iv(algorithm, job, task->tag);
    } else if (algorithm == CB_GHASH) {
        task->iv_len = BLOCK_BYTES;
    } else if (algorithm == CB_AES_GCM_DEC) {
        memcpy(task->tag, job->tag, job->tag_len);
        task->status = CB_AUTH_FAILED;
    } else if (job->key) {
        return (algorithm == CB_MODEXP ? reduce_base : guard_task)(flight, job, task);
    }
    return CB_OK;
}

cb_status flight_load(struct flight *flight, cb_error *error) {
    const struct op_rules *rules = &flight->rules;
    const cb_batch *batch = flight->batch;
    const bool adjusted = rules->algorithm->id == CB_GHASH || rules->algorithm->id == CB_MODEXP ||
                          backend_compares_tag(rules) || is_guarded(flight);
    for (cb_job *job = batch->jobs + flight->ordinary_count; job < batch->jobs + batch->count;
         job++) {
        const enum job_flaw flaw = job_flaw(rules, job);
        if (flaw != FLAW_NONE) {
            job->status = explain_flaw(flaw, rules, job, NULL);
            continue;
        }
        cb_task *task = &flight->work.tasks[flight->work.count];
        fill_task(task, job);
        const cb_status status = adjusted || job->next_iv ? adjust_task(flight, job, task) : CB_OK;
        job->status = status == CB_OK ? CB_PENDING : status;
        flight->work.count += status == CB_OK;
    }
    uint64_t bytes = 0;
    for (uint64_t i = 0; i < flight->work.count; i++) {
        bytes += flight->work.tasks[i].len + flight->work.tasks[i].aad_len;
    }
    if (bytes > CB_MAX_BATCH_BYTES) {
        release_scratch(flight);
        return cb_fail(error, CB_TOO_LARGE, "the batch is larger than the limit of 8 GiB");
    }
    if (flight->work.count && is_guarded(flight)) {
        guard_inputs(flight);
    }
    return CB_OK;
}

/* ---- Tasks to jobs */

static cb_status deliver(const struct flight *flight, uint32_t algorithm, cb_job *job,
                         const cb_task *task) {
    if (algorithm == CB_AES_GCM_ENC) {
        memcpy(job->tag, task->tag, job->tag_len);
    } else if (algorithm == CB_AES_GCM_DEC) {
        if (!backend_compares_tag(&flight->rules) &&
            !tags_equal(job->tag, task->tag, job->tag_len)) {
            return CB_AUTH_FAILED;
        }
    } else if (job->next_iv) {
        deliver_next_iv(algorithm, job, task);
    } else if (algorithm == CB_RSA_PRIVATE && is_guarded(flight)) {
        return guard_release(flight->scratch, (size_t)(task - flight->work.tasks), job->out);
    }
    return CB_OK;
}

static cb_status fail_job(const struct op_rules *rules, cb_job *job, cb_status status) {
    if (status != CB_UNSUPPORTED && job->out) {
        cb_wipe(job->out, job_output_length(rules, job));
    }
    return status == CB_PENDING || status == CB_BUSY ? CB_DEVICE_ERROR : status;
}

static cb_status explain_failure(const struct flight *flight, const cb_job *job, cb_error *error) {
    const struct op_rules *rules = &flight->rules;
    const enum job_flaw flaw = job_flaw(rules, job);
    if (flaw != FLAW_NONE) {
        explain_flaw(flaw, rules, job, error);
    } else if (job->status == CB_AUTH_FAILED) {
        cb_fail(error, job->status, "authentication failed: the GCM tag does not match");
    } else if (job->status == CB_FAULT) {
        cb_fail(error, job->status, "%s gave an RSA result that fails the fault check",
                rules->backend->info.name);
    } else {
        backend_outcome(rules->backend, flight->outcome != CB_OK ? flight->outcome : job->status,
                        &flight->said, error);
    }
    return job->status;
}

cb_status flight_unload(struct flight *flight, uint64_t finished, cb_error *error) {
    const uint32_t algorithm = flight->rules.algorithm->id;
    const cb_status outcome = flight->outcome;
    const cb_task *task = flight->work.tasks + finished;
    const cb_job *first_failed = NULL;
    cb_job *const jobs = flight->batch->jobs;
    const uint64_t count = flight->batch->count;
    if (flight->scratch && outcome == CB_OK && is_guarded(flight)) {
        guard_finish(flight->scratch);
    }
    for (uint64_t i = finished; i < count; i++) {
        cb_job *job = &jobs[i];
        cb_status status = i < flight->ordinary_count ? CB_PENDING : job->status;
        if (status == CB_PENDING) {
            status = outcome != CB_OK ? outcome : task->status;
            status = status == CB_OK ? deliver(flight, algorithm, job, task) : status;
            job->status = status == CB_OK ? CB_OK : fail_job(&flight->rules, job, status);
            task++;
        }
        if (status != CB_OK && !first_failed) {
            first_failed = job;
        }
    }
    release_scratch(flight);
    return first_failed ? explain_failure(flight, first_failed, error) : CB_OK;
}
