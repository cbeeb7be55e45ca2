/* The short way through for ordinary jobs: a message, with the usual IV, a full tag and no next IV.
 * The full check costs a third as much as encrypting 64 bytes, which would blur every comparison of
 * short messages. This accepts a subset of what tasks.c does, and refuses nothing: it stops at the
 * first job that is not ordinary, and tasks.c takes the rest. */
#ifndef HARNESS_CORE_ORDINARY_H
#define HARNESS_CORE_ORDINARY_H

#include "harness/core/tasks.h"

#define ALWAYS_INLINE __attribute__((always_inline)) static inline
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Two neighbouring members in one move. */
#define COPY_PAIR(task, job, member)                                                               \
    memcpy((char *)(task) + offsetof(cb_task, member),                                             \
           (const char *)(job) + offsetof(cb_job, member),                                         \
           offsetof(cb_job, member##_len) + sizeof(uint64_t) - offsetof(cb_job, member))

/* `shape` is always a constant, so each shape gets a loop with no tests of it. */
ALWAYS_INLINE bool is_ordinary(const struct job_rules *rules, unsigned shape, const cb_job *job) {
    const bool has_iv = shape & SHAPE_IV, has_tag = shape & SHAPE_TAG;
    const uintptr_t in = (uintptr_t)job->in, out = (uintptr_t)job->out;
    const uint64_t out_len =
        shape & SHAPE_DIGEST ? rules->buffers[CB_BUFFER_OUT].max_len : job->in_len;
    const uint64_t unusual = (job->in_len & rules->unusual_length_bits) |
                             (job->aad_len & (has_tag ? rules->unusual_length_bits : ~0ULL)) |
                             (job->iv_len ^ (has_iv ? rules->buffers[CB_BUFFER_IV].usual_len : 0)) |
                             (job->tag_len ^ (has_tag ? FULL_TAG_BYTES : 0)) |
                             (uintptr_t)job->next_iv;
    if (UNLIKELY(unusual) || UNLIKELY(job->out_len < out_len) || UNLIKELY(!in)) {
        return false;
    }
    if (UNLIKELY(in != out) && (!out || out - in < job->in_len || in - out < out_len)) {
        return false;
    }
    if ((has_iv && UNLIKELY(!job->iv)) || (has_tag && UNLIKELY(!job->tag)) ||
        (has_tag && UNLIKELY(!job->aad) && UNLIKELY(job->aad_len))) {
        return false;
    }
    return shape & SHAPE_KEY
               ? !UNLIKELY(!job->key) && !UNLIKELY(job->key->owner != rules->key_owner)
               : !job->key;
}

ALWAYS_INLINE uint64_t load_shape(struct batch_state *state, const cb_batch *batch,
                                  unsigned shape) {
    const struct job_rules rules = state->rules; /* a copy, which no store to a task can change */
    const cb_job *const jobs = batch->jobs, *const end = jobs + batch->count;
    const cb_job *job = jobs;
    for (cb_task *task = state->tasks; job < end && is_ordinary(&rules, shape, job); job++) {
        task->key = shape & SHAPE_KEY ? job->key->prepared : NULL;
        task->in = job->in;
        task->out = job->out;
        task->len = job->in_len;
        if (shape & SHAPE_IV) {
            COPY_PAIR(task, job, iv);
        } else {
            task->iv = zero_block;
            task->iv_len = 0;
        }
        if (shape & SHAPE_TAG && !UNLIKELY(!job->aad)) {
            COPY_PAIR(task, job, aad);
        } else {
            task->aad = zero_block;
            task->aad_len = 0;
        }
        memset(task->tag, 0, sizeof task->tag);
        task->tag_len = shape & SHAPE_TAG ? FULL_TAG_BYTES : 0;
        task->status = CB_OK;
        task++;
    }
    return (uint64_t)(job - jobs);
}

/* Builds tasks for the ordinary jobs at the start of the batch, and says how many there are. */
ALWAYS_INLINE uint64_t load_ordinary(struct batch_state *state, const cb_batch *batch) {
#define IF_SHAPE(bits)                                                                             \
    state->rules.shape == (SHAPE_ORDINARY | (bits)) ? load_shape(state, batch, bits)
    // clang-format off
    return IF_SHAPE(SHAPE_KEY | SHAPE_IV | SHAPE_TAG)
         : IF_SHAPE(SHAPE_KEY | SHAPE_IV)
         : IF_SHAPE(SHAPE_KEY)
         : IF_SHAPE(SHAPE_KEY | SHAPE_DIGEST)
         : IF_SHAPE(SHAPE_DIGEST)
         : 0;
    // clang-format on
}

ALWAYS_INLINE uint64_t unload_as(const struct batch_state *state, bool writes, bool compares) {
    cb_job *const jobs = state->spare.shared.batch->jobs, *const end = jobs + state->ordinary_count;
    cb_job *job = jobs;
    for (const cb_task *task = state->tasks; job < end; job++, task++) {
        if (UNLIKELY(task->status != CB_OK) ||
            (compares && UNLIKELY(!tags_equal(job->tag, task->tag, FULL_TAG_BYTES)))) {
            break;
        }
        if (writes) {
            memcpy(job->tag, task->tag, FULL_TAG_BYTES);
        }
        job->status = CB_OK;
    }
    return (uint64_t)(job - jobs);
}

/* Finishes the ordinary jobs up to the first that failed, and says how many that is. */
ALWAYS_INLINE uint64_t unload_ordinary(const struct batch_state *state) {
    return state->outcome != CB_OK     ? 0
           : state->rules.writes_tag   ? unload_as(state, true, false)
           : state->rules.compares_tag ? unload_as(state, false, true)
                                       : unload_as(state, false, false);
}

#endif
