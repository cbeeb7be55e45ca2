/* The short way through for ordinary jobs: symmetric, with the usual IV and tag, and no chaining.
 * Full validation costs a third of what 64 bytes of GCM do, and would blur every comparison of
 * short messages. This accepts a subset of what validate.h does, and refuses nothing: at the first
 * job that is not ordinary it stops, and flight.c takes the rest. */
#ifndef HARNESS_CORE_ORDINARY_H
#define HARNESS_CORE_ORDINARY_H

#include "harness/core/flight.h"

#define USUAL_GCM_IV_BYTES 12
#define ALWAYS_INLINE __attribute__((always_inline)) static inline
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Always constant where it is used, so that each shape gets a loop of its own. */
struct job_shape {
    uint64_t iv_len, tag_len;
    bool keyed, digest;
};

/* Two neighbouring members in one move. */
#define COPY_PAIR(task, job, member)                                                               \
    memcpy((char *)(task) + offsetof(cb_task, member),                                             \
           (const char *)(job) + offsetof(cb_job, member),                                         \
           offsetof(cb_job, member##_len) + sizeof(uint64_t) - offsetof(cb_job, member))

ALWAYS_INLINE bool is_ordinary(const struct op_rules *rules, struct job_shape shape,
                               const cb_job *job) {
    const uintptr_t in = (uintptr_t)job->in, out = (uintptr_t)job->out;
    const uint64_t out_len = shape.digest ? rules->fixed_output : job->in_len;
    const uint64_t unusual = (job->in_len & rules->unusual_length_bits) |
                             (job->aad_len & (shape.tag_len ? rules->unusual_length_bits : ~0ULL)) |
                             (job->iv_len ^ shape.iv_len) | (job->tag_len ^ shape.tag_len) |
                             (uintptr_t)job->next_iv;
    if (UNLIKELY(unusual) || UNLIKELY(job->out_len < out_len) || UNLIKELY(!in)) {
        return false;
    }
    if (UNLIKELY(in != out) && (!out || out - in < job->in_len || in - out < out_len)) {
        return false;
    }
    if ((shape.iv_len && UNLIKELY(!job->iv)) || (shape.tag_len && UNLIKELY(!job->tag)) ||
        (shape.tag_len && UNLIKELY(!job->aad) && UNLIKELY(job->aad_len))) {
        return false;
    }
    return shape.keyed ? !UNLIKELY(!job->key) && !UNLIKELY(job->key->backend != rules->backend) &&
                             !UNLIKELY(job->key->op != rules->op)
                       : !job->key;
}

ALWAYS_INLINE uint64_t load_shape(struct flight *flight, struct job_shape shape) {
    const struct op_rules rules = flight->rules; /* which no store to a task can then change */
    const cb_job *const jobs = flight->batch->jobs, *const end = jobs + flight->batch->count;
    const cb_job *job = jobs;
    for (cb_task *task = flight->work.tasks; job < end && is_ordinary(&rules, shape, job); job++) {
        task->key = shape.keyed ? job->key->prepared : NULL;
        task->in = job->in;
        task->out = job->out;
        task->len = job->in_len;
        if (shape.iv_len) {
            COPY_PAIR(task, job, iv);
        } else {
            task->iv = zero_block;
            task->iv_len = 0;
        }
        if (shape.tag_len && !UNLIKELY(!job->aad)) {
            COPY_PAIR(task, job, aad);
        } else {
            task->aad = zero_block;
            task->aad_len = 0;
        }
        memset(task->tag, 0, sizeof task->tag);
        task->tag_len = (uint32_t)shape.tag_len;
        task->status = CB_OK;
        task++;
    }
    return (uint64_t)(job - jobs);
}

/* Builds tasks for the ordinary jobs at the start of the batch, and says how many there are. */
ALWAYS_INLINE uint64_t load_ordinary(struct flight *flight) {
    switch (flight->rules.algorithm->id) {
    case CB_AES_GCM_ENC:
    case CB_AES_GCM_DEC:
        return backend_compares_tag(&flight->rules)
                   ? 0
                   : load_shape(flight,
                                (struct job_shape){USUAL_GCM_IV_BYTES, BLOCK_BYTES, true, false});
    case CB_AES_CBC_ENC:
    case CB_AES_CBC_DEC:
    case CB_AES_CTR:
        return load_shape(flight, (struct job_shape){.iv_len = BLOCK_BYTES, .keyed = true});
    case CB_AES_ECB_ENC:
    case CB_AES_ECB_DEC:
        return load_shape(flight, (struct job_shape){.keyed = true});
    case CB_HMAC_SHA1:
    case CB_HMAC_SHA256:
        return load_shape(flight, (struct job_shape){.keyed = true, .digest = true});
    case CB_SHA1:
    case CB_SHA256:
        return load_shape(flight, (struct job_shape){.digest = true});
    default:
        return 0;
    }
}

ALWAYS_INLINE uint64_t unload_as(const struct flight *flight, uint32_t algorithm) {
    cb_job *const jobs = flight->batch->jobs, *const end = jobs + flight->ordinary_count;
    cb_job *job = jobs;
    for (const cb_task *task = flight->work.tasks; job < end; job++, task++) {
        if (UNLIKELY(task->status != CB_OK) ||
            (algorithm == CB_AES_GCM_DEC &&
             UNLIKELY(!tags_equal(job->tag, task->tag, BLOCK_BYTES)))) {
            break;
        }
        if (algorithm == CB_AES_GCM_ENC) {
            memcpy(job->tag, task->tag, BLOCK_BYTES);
        }
        job->status = CB_OK;
    }
    return (uint64_t)(job - jobs);
}

/* Finishes the ordinary jobs up to the first that failed, and says how many that is. */
ALWAYS_INLINE uint64_t unload_ordinary(const struct flight *flight) {
    const uint32_t algorithm = CB_OP_ALGORITHM(flight->rules.op);
    return flight->outcome != CB_OK      ? 0
           : algorithm == CB_AES_GCM_ENC ? unload_as(flight, CB_AES_GCM_ENC)
           : algorithm == CB_AES_GCM_DEC ? unload_as(flight, CB_AES_GCM_DEC)
                                         : unload_as(flight, 0);
}

#endif
