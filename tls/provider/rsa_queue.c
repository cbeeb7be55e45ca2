/* Each RSA operation pauses its async job, and asks to be resumed at once. Before the application
 * does that, it runs other jobs, whose requests gather. The first job to be resumed submits them
 * all as one batch.
 *
 * If the batch does not finish at once, one job of each thread becomes the poller: it is resumed on
 * a timer, polls the backend, and wakes the others as they finish. So waiting costs the same for
 * one job as for a thousand. Requests live on the heap, because a job may never be resumed. */
#include "tls/provider/rsa_queue.h"

#include <cipherbed/backend.h>
#include <stdlib.h>
#include <time.h>

#include "tls/provider/host.h"
#include "tls/provider/provider.h"
#include "tls/provider/stats.h"
#include "tls/provider/waker.h"

enum { LARGEST_BATCH = 4096 };

struct rsa_request {
    TAILQ_ENTRY(rsa_request) among_gathered, among_asleep;
    struct rsa_handle *handle;
    struct rsa_batch *batch; /* NULL unless the backend has it */
    struct waker *waker;
    pthread_t thread;
    bool asleep, is_poller, abandoned;
    cb_status status;
    cb_error *error; /* the caller's; NULL once abandoned */
    size_t len;
    uint8_t block[];
};

struct rsa_batch {
    TAILQ_ENTRY(rsa_batch) link;
    cb_batch work;
    cb_report report;
    cb_error error;
    cb_job jobs[];
};

void rsa_queue_init(struct rsa_queue *queue) {
    TAILQ_INIT(&queue->gathered);
    TAILQ_INIT(&queue->asleep);
    TAILQ_INIT(&queue->submitted);
}

void rsa_handle_release(struct rsa_handle *handle) {
    if (--handle->users == 0) {
        instance_key_free(handle->instance, handle->key);
        free(handle);
    }
}

static void free_request(struct rsa_request *request) {
    rsa_handle_release(request->handle);
    cb_wipe(request->block, request->len);
    free(request);
}

/* ---- Batches */

static void complete_batch(struct rsa_queue *queue, struct rsa_batch *batch, cb_status outcome) {
    TAILQ_REMOVE(&queue->submitted, batch, link);
    stats_count_batch(batch->work.count, &batch->report);
    for (const cb_job *job = batch->jobs; job < batch->jobs + batch->work.count; job++) {
        struct rsa_request *request = job->user;
        request->batch = NULL;
        request->status = job->status;
        if (request->abandoned) {
            free_request(request);
        } else if (job->status == outcome && outcome != CB_OK) {
            *request->error = batch->error;
        } else if (job->status != CB_OK) {
            cb_fail(request->error, job->status, "%s", cb_status_name(job->status));
        }
    }
    free(batch);
}

/* A batch of the gathered requests that have the oldest one's key size. */
static struct rsa_batch *make_batch(struct rsa_queue *queue) {
    const cb_op op = TAILQ_FIRST(&queue->gathered)->handle->op;
    struct rsa_request *request;
    size_t count = 0;
    TAILQ_FOREACH(request, &queue->gathered, among_gathered) {
        count += request->handle->op == op && count < LARGEST_BATCH;
    }
    struct rsa_batch *batch = calloc(1, sizeof *batch + count * sizeof(cb_job));
    if (!batch) {
        return NULL;
    }
    batch->report.size = sizeof batch->report;
    batch->work = (cb_batch){
        .size = sizeof(cb_batch), .op = op, .jobs = batch->jobs, .report = &batch->report};
    TAILQ_FOREACH(request, &queue->gathered, among_gathered) {
        if (request->handle->op == op && batch->work.count < count) {
            batch->jobs[batch->work.count++] = (cb_job){.key = request->handle->key,
                                                        .in = request->block,
                                                        .in_len = request->len,
                                                        .out = request->block,
                                                        .out_len = request->len,
                                                        .user = request,
                                                        .status = CB_DEVICE_ERROR};
        }
    }
    return batch;
}

static void submit_gathered(struct instance *instance) {
    struct rsa_queue *queue = &instance->queue;
    while (!TAILQ_EMPTY(&queue->gathered)) {
        struct rsa_batch *batch = make_batch(queue);
        if (!batch) {
            struct rsa_request *oldest = TAILQ_FIRST(&queue->gathered);
            TAILQ_REMOVE(&queue->gathered, oldest, among_gathered);
            oldest->status = cb_fail(oldest->error, CB_NO_MEMORY, "out of memory");
            continue;
        }
        const cb_status status = cb_submit(instance->backend, &batch->work, &batch->error);
        if (status == CB_BUSY) {
            free(batch);
            return;
        }
        for (uint64_t i = 0; i < batch->work.count; i++) {
            struct rsa_request *request = batch->jobs[i].user;
            TAILQ_REMOVE(&queue->gathered, request, among_gathered);
            request->batch = batch;
        }
        TAILQ_INSERT_TAIL(&queue->submitted, batch, link);
        if (status != CB_OK) {
            complete_batch(queue, batch, status);
        }
    }
}

static bool poll_batch(struct instance *instance, struct rsa_batch *batch, bool wait) {
    const cb_status status = cb_poll(instance->backend, &batch->work, wait, &batch->error);
    if (status != CB_PENDING) {
        complete_batch(&instance->queue, batch, status);
    }
    return status != CB_PENDING;
}

/* Does all that can be done without waiting. */
static void advance(void *argument) {
    struct instance *instance = argument;
    bool made_room;
    do {
        submit_gathered(instance);
        made_room = false;
        for (struct rsa_batch *batch = TAILQ_FIRST(&instance->queue.submitted), *next; batch;
             batch = next) {
            next = TAILQ_NEXT(batch, link);
            made_room |= poll_batch(instance, batch, false);
        }
    } while (made_room && !TAILQ_EMPTY(&instance->queue.gathered));
}

static void finish(void *argument) {
    const struct rsa_request *request = argument;
    struct instance *instance = request->handle->instance;
    for (submit_gathered(instance); request->status == CB_PENDING; submit_gathered(instance)) {
        poll_batch(instance,
                   request->batch ? request->batch : TAILQ_FIRST(&instance->queue.submitted), true);
    }
}

void rsa_queue_drain(void *argument) {
    struct instance *instance = argument;
    for (struct rsa_batch *batch = TAILQ_FIRST(&instance->queue.submitted), *next; batch;
         batch = next) {
        next = TAILQ_NEXT(batch, link);
        poll_batch(instance, batch, true);
    }
}

/* ---- Sleeping and waking */

static void leave_sleepers(struct rsa_queue *queue, struct rsa_request *request) {
    if (request->asleep) {
        TAILQ_REMOVE(&queue->asleep, request, among_asleep);
        request->asleep = false;
    }
}

/* Wakes the thread's finished jobs. Returns one that is still pending: the poller, if any. */
static struct rsa_request *wake_finished(struct rsa_queue *queue, pthread_t thread) {
    struct rsa_request *sleeper = NULL;
    for (struct rsa_request *request = TAILQ_FIRST(&queue->asleep), *next; request;
         request = next) {
        next = TAILQ_NEXT(request, among_asleep);
        if (!pthread_equal(request->thread, thread)) {
            continue;
        }
        if (request->status != CB_PENDING) {
            leave_sleepers(queue, request);
            waker_wake(request->waker);
        } else if (!sleeper || request->is_poller) {
            sleeper = request;
        }
    }
    return sleeper;
}

/* Called when a request leaves. If the thread now has no poller, wakes a job to become one. */
static void pass_on_polling(struct rsa_queue *queue, pthread_t thread) {
    struct rsa_request *sleeper = wake_finished(queue, thread);
    if (sleeper && !sleeper->is_poller) {
        leave_sleepers(queue, sleeper);
        waker_wake(sleeper->waker);
    }
}

static void fall_asleep(struct rsa_queue *queue, struct rsa_request *request) {
    const struct rsa_request *sleeper = wake_finished(queue, request->thread);
    request->is_poller = !sleeper || !sleeper->is_poller;
    request->asleep = true;
    TAILQ_INSERT_TAIL(&queue->asleep, request, among_asleep);
    if (request->is_poller) {
        waker_wake_soon(request->waker);
    }
}

/* The connection was freed while its job was paused. */
static void abandon(void *argument) {
    struct rsa_request *request = argument;
    struct instance *instance = request->handle->instance;
    if (instance_is_inherited(instance)) {
        return;
    }
    stats_count(COUNT_RSA_ABANDONED);
    pthread_mutex_lock(&instance->lock);
    leave_sleepers(&instance->queue, request);
    pass_on_polling(&instance->queue, request->thread);
    request->abandoned = true;
    request->error = NULL;
    if (!request->batch) {
        if (request->status == CB_PENDING) {
            TAILQ_REMOVE(&instance->queue.gathered, request, among_gathered);
        }
        free_request(request);
    }
    pthread_mutex_unlock(&instance->lock);
}

/* wait_paused and wait_blocking start and end with the lock held. The exception is a fork during
 * the pause: wait_paused then returns false, without the lock. */
static bool wait_paused(struct instance *instance, struct rsa_request *request) {
    waker_watch(request->waker, abandon, request);
    waker_wake(request->waker);
    stats_count(COUNT_RSA_PAUSES);
    while (request->status == CB_PENDING) {
        pthread_mutex_unlock(&instance->lock);
        host.ASYNC_pause_job();
        if (instance_is_inherited(instance)) {
            waker_watch(request->waker, NULL, NULL);
            return false;
        }
        pthread_mutex_lock(&instance->lock);
        leave_sleepers(&instance->queue, request);
        waker_reset(request->waker);
        if (request->status == CB_PENDING) {
            instance_call(instance, advance, instance);
        }
        if (request->status == CB_PENDING) {
            fall_asleep(&instance->queue, request);
        }
    }
    waker_watch(request->waker, NULL, NULL);
    return true;
}

static void wait_blocking(struct instance *instance, struct rsa_request *request) {
    if (!instance->shared) {
        instance_call(instance, finish, request);
        return;
    }
    /* Waiting inside the backend would keep the other threads' jobs out. */
    for (instance_call(instance, advance, instance); request->status == CB_PENDING;
         instance_call(instance, advance, instance)) {
        pthread_mutex_unlock(&instance->lock);
        nanosleep(&(struct timespec){.tv_nsec = CB_PROVIDER_POLL_MICROSECONDS * 1000L}, NULL);
        pthread_mutex_lock(&instance->lock);
    }
}

cb_status rsa_queue_run(struct rsa_handle *handle, uint8_t *block, size_t len, cb_error *error) {
    struct instance *instance = handle->instance;
    struct rsa_request *request = malloc(sizeof *request + len);
    if (!request) {
        return cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    *request = (struct rsa_request){.handle = handle,
                                    .waker = waker_of_current_job(),
                                    .thread = pthread_self(),
                                    .status = CB_PENDING,
                                    .error = error,
                                    .len = len};
    memcpy(request->block, block, len);

    pthread_mutex_lock(&instance->lock);
    handle->users++;
    TAILQ_INSERT_TAIL(&instance->queue.gathered, request, among_gathered);
    if (!request->waker) {
        wait_blocking(instance, request);
    } else if (!wait_paused(instance, request)) {
        return CB_BUSY;
    }
    pass_on_polling(&instance->queue, request->thread);
    const cb_status status = request->status;
    if (status == CB_OK) {
        memcpy(block, request->block, len);
    }
    free_request(request);
    pthread_mutex_unlock(&instance->lock);
    return status;
}
