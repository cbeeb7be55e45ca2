#include "harness/ops/rsa/library/guard_lanes.h"
#include "harness/ops/rsa/library/steps.h"

/* A job has four numbers in limbs, and then the backend's output and input. The output's neighbours
 * no longer matter by then, so a backend that writes past it spoils nothing. */
enum { NUMBERS_PER_JOB = 6 };

struct guarded_batch {
    size_t count;
    size_t limbs; /* of each number */
    bool blinds, checks;
    struct guard_lanes *lanes;
    size_t on_lanes;                             /* the first jobs; the rest go singly */
    _Alignas(struct guarded_job) char records[]; /* for each job its struct, then its numbers */
};

static size_t record_size(size_t limbs) {
    return sizeof(struct guarded_job) + NUMBERS_PER_JOB * limbs * sizeof(limb);
}

static struct guarded_job *job_at(struct guarded_batch *batch, size_t index) {
    return (struct guarded_job *)(batch->records + index * record_size(batch->limbs));
}

cb_status guard_add(struct op_batch *op_batch, cb_key *handle, cb_task *task, cb_error *error) {
    if (!(~op_batch->batch->flags & (CB_RSA_NO_BLINDING | CB_RSA_NO_FAULT_CHECK))) {
        return CB_OK;
    }
    if (!handle->state) {
        handle->state = guard_key_new(handle->public_parts.n, handle->public_parts.e);
        handle->free_state = guard_key_free;
    }
    struct guard_key *key = handle->state;
    const size_t records_size = op_batch->batch->count * record_size(limbs_for_bytes(task->len));
    struct guarded_batch *batch = batch_scratch(op_batch, sizeof *batch + records_size);
    if (!key || !batch) {
        return cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    const size_t limbs = batch->limbs = key->limbs;
    struct guarded_job *job = job_at(batch, batch->count++);
    limb *numbers = (limb *)(job + 1);
    *job = (struct guarded_job){.key = key,
                                .in = numbers,
                                .value = numbers + limbs,
                                .unblinder = numbers + 2 * limbs,
                                .power = numbers + 3 * limbs,
                                .task_out = (uint8_t *)(numbers + 4 * limbs),
                                .task_in = (uint8_t *)(numbers + 5 * limbs)};
    limbs_read(job->in, (cb_bytes){task->in, key->bytes});
    task->in = job->task_in;
    task->out = job->task_out;
    return CB_OK;
}

/* ---- One job at a time */

static void blind_singly(const struct guarded_job *job) {
    const struct montgomery *field = &job->key->field;
    const struct factor *factor = job->factor;
    montgomery_multiply(field, job->value, job->in, factor->blinder);
    montgomery_multiply(field, factor->blinder, factor->blinder, factor->blinder);
    montgomery_multiply(field, factor->unblinder, factor->unblinder, factor->unblinder);
}

static void finish_singly(const struct guarded_batch *batch, const struct guarded_job *job) {
    const struct montgomery *field = &job->key->field;
    if (batch->blinds) {
        montgomery_multiply(field, job->value, job->value, job->unblinder);
    }
    if (batch->checks) {
        montgomery_power(field, job->power, job->value, &job->key->e);
    }
}

/* ---- Groups: jobs that share a pass of the lanes, or one job by itself */

static struct guard_group group_at(struct guarded_batch *batch, size_t first) {
    struct guard_group group = {.count = 1};
    if (first < batch->on_lanes) {
        const size_t left = batch->on_lanes - first, width = batch->lanes->width;
        group.count = left < width ? left : width;
    }
    for (size_t i = 0; i < group.count; i++) {
        group.jobs[i] = job_at(batch, first + i);
    }
    return group;
}

static cb_status choose_lanes(struct guarded_batch *batch, void **kept, cb_error *error) {
    if (batch->count > 1 && !*kept && guard_lanes_new) {
        *kept = guard_lanes_new();
    }
    struct guard_lanes *lanes = batch->lanes = *kept;
    if (!lanes || !lanes->width) {
        return CB_OK;
    }
    const size_t left_over = batch->count % lanes->width;
    batch->on_lanes = batch->count - (left_over < lanes->fewest ? left_over : 0);
    cb_status status = CB_OK;
    for (size_t i = 0; status == CB_OK && i < batch->on_lanes; i++) {
        status = lanes->prepare(lanes, job_at(batch, i)->key, error);
    }
    return status;
}

/* Jobs with one key take different factors, since none can wait for another's to be squared. */
static struct factor *unused_factor(const struct guard_group *group, size_t lane) {
    struct guard_key *key = group->jobs[lane]->key;
    size_t taken = 0;
    for (size_t i = 0; i < lane; i++) {
        taken += group->jobs[i]->key == key;
    }
    return &key->side[taken];
}

static cb_status blind(struct guarded_batch *batch, cb_error *error) {
    const uint64_t process = process_identity();
    for (size_t first = 0; first < batch->count;) {
        const struct guard_group group = group_at(batch, first);
        const bool on_lanes = first < batch->on_lanes;
        for (size_t i = 0; i < group.count; i++) {
            struct guarded_job *job = group.jobs[i];
            job->factor = on_lanes ? unused_factor(&group, i) : &job->key->single;
            const cb_status status = factor_take(job->key, job->factor, process, error);
            if (status != CB_OK) {
                return status;
            }
            memcpy(job->unblinder, job->factor->unblinder, batch->limbs * sizeof(limb));
        }
        if (on_lanes) {
            batch->lanes->blind(batch->lanes, &group);
        } else {
            blind_singly(group.jobs[0]);
        }
        first += group.count;
    }
    return CB_OK;
}

cb_status guard_begin(struct op_batch *op_batch, cb_error *error) {
    struct guarded_batch *batch = op_batch->scratch;
    if (!op_batch->scratch_len) {
        return CB_OK;
    }
    batch->blinds = !(op_batch->batch->flags & CB_RSA_NO_BLINDING);
    batch->checks = !(op_batch->batch->flags & CB_RSA_NO_FAULT_CHECK);
    cb_status status = choose_lanes(batch, op_batch->kept, error);
    if (status == CB_OK && batch->blinds) {
        status = blind(batch, error);
    }
    for (size_t i = 0; i < batch->count; i++) {
        const struct guarded_job *job = job_at(batch, i);
        limbs_write(batch->blinds ? job->value : job->in, job->task_in, job->key->bytes);
    }
    return status;
}

void guard_finish(struct op_batch *op_batch) {
    struct guarded_batch *batch = op_batch->scratch;
    if (!op_batch->scratch_len) {
        return;
    }
    for (size_t i = 0; i < batch->count; i++) {
        const struct guarded_job *job = job_at(batch, i);
        limbs_read(job->value, (cb_bytes){job->task_out, job->key->bytes});
        memset(job->power, 0xff, batch->limbs * sizeof(limb)); /* which equals no input */
    }
    for (size_t first = 0; first < batch->count;) {
        const struct guard_group group = group_at(batch, first);
        if (first < batch->on_lanes) {
            batch->lanes->finish(batch->lanes, &group, batch->blinds, batch->checks);
        } else {
            finish_singly(batch, group.jobs[0]);
        }
        first += group.count;
    }
}

/* Portable code makes the comparison, whichever arithmetic gave the power. */
cb_status guard_release(struct op_batch *op_batch, cb_job *released, const cb_task *task) {
    struct guarded_batch *batch = op_batch->scratch;
    if (!op_batch->scratch_len) {
        return CB_OK;
    }
    const struct guarded_job *job = job_at(batch, (size_t)(task - op_batch->work.tasks));
    const bool reduced = limbs_less(job->value, job->key->field.modulus.limbs, batch->limbs);
    const bool is_root = limbs_equal(job->power, job->in, batch->limbs);
    if (batch->checks && !(reduced & is_root)) {
        return CB_FAULT;
    }
    limbs_write(job->value, released->out, job->key->bytes);
    return CB_OK;
}
