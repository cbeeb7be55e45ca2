/* A paused job asks to be resumed at once. Until the application gets round to that, other jobs
 * gather, and the first to be resumed submits them all.
 *
 * If the backend keeps the batch, one job of each thread becomes the timekeeper: it is resumed on a
 * timer, polls, and wakes the others as they finish. So waiting costs the same for one job as for a
 * thousand. Requests live on the heap, since a job may never be resumed. */
#include "tls/provider/rsa_queue.h"

#include <cipherbed/backend.h>
#include <stdlib.h>
#include <time.h>

#include "tls/provider/host.h"
#include "tls/provider/instance.h"
#include "tls/provider/provider.h"
#include "tls/provider/stats.h"
#include "tls/provider/waker.h"

enum { LARGEST_BATCH = 4096 };

struct rsa_request {
    TAILQ_ENTRY(rsa_request) among_gathered, among_asleep;
    struct rsa_handle *handle;
    struct rsa_flight *flight; /* NULL unless the backend has it */
    struct waker *waker;
    pthread_t thread;
    bool asleep, timekeeper, abandoned;
    cb_status status;
    cb_error *error; /* its owner's; NULL once abandoned */
    size_t len;
    uint8_t block[];
};

struct rsa_flight {
    TAILQ_ENTRY(rsa_flight) link;
    cb_batch batch;
    cb_report report;
    cb_error error;
    cb_job jobs[];
};

void rsa_queue_init(struct rsa_queue *queue) {
    TAILQ_INIT(&queue->gathered);
    TAILQ_INIT(&queue->asleep);
    TAILQ_INIT(&queue->flights);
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

static void land(struct rsa_queue *queue, struct rsa_flight *flight, cb_status outcome) {
    TAILQ_REMOVE(&queue->flights, flight, link);
    stats_count_batch(flight->batch.count, &flight->report);
    for (const cb_job *job = flight->jobs; job < flight->jobs + flight->batch.count; job++) {
        struct rsa_request *request = job->user;
        request->flight = NULL;
        request->status = job->status;
        if (request->abandoned) {
            free_request(request);
        } else if (job->status == outcome && outcome != CB_OK) {
            *request->error = flight->error;
        } else if (job->status != CB_OK) {
            cb_fail(request->error, job->status, "%s", cb_status_name(job->status));
        }
    }
    free(flight);
}

/* A batch of the gathered requests that have the oldest one's key size. */
static struct rsa_flight *pack(struct rsa_queue *queue) {
    const cb_op op = TAILQ_FIRST(&queue->gathered)->handle->op;
    struct rsa_request *request;
    size_t count = 0;
    TAILQ_FOREACH(request, &queue->gathered, among_gathered) {
        count += request->handle->op == op && count < LARGEST_BATCH;
    }
    struct rsa_flight *flight = calloc(1, sizeof *flight + count * sizeof(cb_job));
    if (!flight) {
        return NULL;
    }
    flight->report.size = sizeof flight->report;
    flight->batch = (cb_batch){
        .size = sizeof(cb_batch), .op = op, .jobs = flight->jobs, .report = &flight->report};
    TAILQ_FOREACH(request, &queue->gathered, among_gathered) {
        if (request->handle->op == op && flight->batch.count < count) {
            flight->jobs[flight->batch.count++] = (cb_job){.key = request->handle->key,
                                                           .in = request->block,
                                                           .in_len = request->len,
                                                           .out = request->block,
                                                           .out_len = request->len,
                                                           .user = request,
                                                           .status = CB_DEVICE_ERROR};
        }
    }
    return flight;
}

static void submit_gathered(struct instance *instance) {
    struct rsa_queue *queue = &instance->queue;
    while (!TAILQ_EMPTY(&queue->gathered)) {
        struct rsa_flight *flight = pack(queue);
        if (!flight) {
            struct rsa_request *oldest = TAILQ_FIRST(&queue->gathered);
            TAILQ_REMOVE(&queue->gathered, oldest, among_gathered);
            oldest->status = cb_fail(oldest->error, CB_NO_MEMORY, "out of memory");
            continue;
        }
        const cb_status status = cb_submit(instance->backend, &flight->batch, &flight->error);
        if (status == CB_BUSY) {
            free(flight);
            return;
        }
        for (uint64_t i = 0; i < flight->batch.count; i++) {
            struct rsa_request *request = flight->jobs[i].user;
            TAILQ_REMOVE(&queue->gathered, request, among_gathered);
            request->flight = flight;
        }
        TAILQ_INSERT_TAIL(&queue->flights, flight, link);
        if (status != CB_OK) {
            land(queue, flight, status);
        }
    }
}

static bool poll_flight(struct instance *instance, struct rsa_flight *flight, bool wait) {
    const cb_status status = cb_poll(instance->backend, &flight->batch, wait, &flight->error);
    if (status != CB_PENDING) {
        land(&instance->queue, flight, status);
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
        for (struct rsa_flight *flight = TAILQ_FIRST(&instance->queue.flights), *next; flight;
             flight = next) {
            next = TAILQ_NEXT(flight, link);
            made_room |= poll_flight(instance, flight, false);
        }
    } while (made_room && !TAILQ_EMPTY(&instance->queue.gathered));
}

static void finish(void *argument) {
    const struct rsa_request *request = argument;
    struct instance *instance = request->handle->instance;
    for (submit_gathered(instance); request->status == CB_PENDING; submit_gathered(instance)) {
        poll_flight(instance,
                    request->flight ? request->flight : TAILQ_FIRST(&instance->queue.flights),
                    true);
    }
}

void rsa_queue_drain(struct instance *instance) {
    for (struct rsa_flight *flight = TAILQ_FIRST(&instance->queue.flights), *next; flight;
         flight = next) {
        next = TAILQ_NEXT(flight, link);
        poll_flight(instance, flight, true);
    }
}

/* ---- Sleeping and waking */

static void leave_sleepers(struct rsa_queue *queue, struct rsa_request *request) {
    if (request->asleep) {
        TAILQ_REMOVE(&queue->asleep, request, among_asleep);
        request->asleep = false;
    }
}

/* Wakes the thread's finished jobs. Returns one that sleeps on: the timekeeper, if there is one. */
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
        } else if (!sleeper || request->timekeeper) {
            sleeper = request;
        }
    }
    return sleeper;
}

/* For a request that is leaving: those that stay must not sleep for ever. */
static void hand_over(struct rsa_queue *queue, pthread_t thread) {
    struct rsa_request *sleeper = wake_finished(queue, thread);
    if (sleeper && !sleeper->timekeeper) {
        leave_sleepers(queue, sleeper);
        waker_wake(sleeper->waker);
    }
}

static void fall_asleep(struct rsa_queue *queue, struct rsa_request *request) {
    const struct rsa_request *sleeper = wake_finished(queue, request->thread);
    request->timekeeper = !sleeper || !sleeper->timekeeper;
    request->asleep = true;
    TAILQ_INSERT_TAIL(&queue->asleep, request, among_asleep);
    if (request->timekeeper) {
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
    hand_over(&instance->queue, request->thread);
    request->abandoned = true;
    request->error = NULL;
    if (!request->flight) {
        if (request->status == CB_PENDING) {
            TAILQ_REMOVE(&instance->queue.gathered, request, among_gathered);
        }
        free_request(request);
    }
    pthread_mutex_unlock(&instance->lock);
}

/* Both ways of waiting start and end with the lock held, unless this one finds that the process
 * has forked, and returns false. */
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
    hand_over(&instance->queue, request->thread);
    const cb_status status = request->status;
    if (status == CB_OK) {
        memcpy(block, request->block, len);
    }
    free_request(request);
    pthread_mutex_unlock(&instance->lock);
    return status;
}
