#include "backends/hybrid/scheduler.h"

#include <stdlib.h>
#include <sys/param.h>

/* After so many failed batches in a row, the device gets no more. */
#define MAX_FAILURES 3

/* What the CPU takes at a time from a queue that is long enough for the device, but finds it full:
 * enough to fill vector lanes, and little enough that the device is soon fed again. */
#define CPU_SHARE_JOBS 16

/* One cb_work. Its tasks are handed out in order. */
struct ticket {
    struct ticket *next;
    struct queue *queue;
    cb_work *work;
    uint64_t arrival, handed_out, finished;
    cb_error error; /* about a task that failed */
};

struct queue {
    struct queue *next;
    cb_op op;
    struct thresholds thresholds;
    bool device_has_op;
    struct ticket *head, *tail;
    uint64_t waiting; /* tasks */
};

struct slot {
    struct ticket *ticket;
    cb_task *task;
};

/* A batch on the device. A job that works in place writes to `outputs` instead, so that its input
 * is still there for the CPU if the device fails. */
struct device_batch {
    struct device_batch *next;
    cb_batch batch;
    struct slot *slots;
    uint8_t *outputs;
    size_t outputs_len;
};

static struct slot take_oldest(struct queue *queue) {
    struct ticket *ticket = queue->head;
    const struct slot slot = {ticket, &ticket->work->tasks[ticket->handed_out++]};
    if (ticket->handed_out == ticket->work->count) {
        queue->head = ticket->next;
    }
    queue->waiting--;
    return slot;
}

static cb_job job_for(cb_op op, cb_task *task, bool for_device) {
    const struct hybrid_key *key = task->key;
    const bool makes_tag = task->tag_len && task->status != CB_AUTH_FAILED; /* see cb_task */
    return (cb_job){.key = !key         ? NULL
                           : for_device ? key->device
                                        : key->cpu,
                    .in = task->in,
                    .in_len = task->len,
                    .out = task->out,
                    .out_len = cb_op_output_length(op, task->len),
                    .iv = task->iv,
                    .iv_len = task->iv_len,
                    .aad = task->aad,
                    .aad_len = task->aad_len,
                    .tag = task->tag,
                    .tag_len = makes_tag ? sizeof task->tag : task->tag_len};
}

/* Our own caller has blinded what needs it and drawn any nonces, and will check the results. */
static cb_batch batch_of(cb_op op, cb_job *jobs, uint64_t count) {
    return (cb_batch){.size = sizeof(cb_batch),
                      .op = op,
                      .jobs = jobs,
                      .count = count,
                      .flags = CB_RSA_NO_BLINDING | CB_RSA_NO_FAULT_CHECK | CB_ECDSA_FIXED_NONCE};
}

static void finish(struct slot slot, cb_status status, const char *counter) {
    slot.task->status = status;
    slot.ticket->finished++;
    cb_report_add(slot.ticket->work->report, counter, 1, 0);
}

/* This allocates nothing, so it can always take over from the device. */
static void run_on_cpu(struct scheduler *scheduler, cb_op op, const struct slot *slots,
                       uint64_t count, const char *counter) {
    for (uint64_t done = 0; done < count; done += CPU_SHARE_JOBS) {
        cb_job jobs[CPU_SHARE_JOBS];
        cb_batch batch = batch_of(op, jobs, MIN(count - done, CPU_SHARE_JOBS));
        for (uint64_t i = 0; i < batch.count; i++) {
            jobs[i] = job_for(op, slots[done + i].task, false);
        }
        cb_error error;
        const cb_status first_failure = cb_run(scheduler->cpu, &batch, &error);
        for (uint64_t i = 0; i < batch.count; i++) {
            if (first_failure != CB_OK && jobs[i].status == first_failure) {
                slots[done + i].ticket->error = error;
            }
            finish(slots[done + i], jobs[i].status, counter);
        }
    }
}

static void take_share_on_cpu(struct scheduler *scheduler, struct queue *queue) {
    struct slot slots[CPU_SHARE_JOBS];
    const uint64_t count = MIN(queue->waiting, CPU_SHARE_JOBS);
    for (uint64_t i = 0; i < count; i++) {
        slots[i] = take_oldest(queue);
    }
    run_on_cpu(scheduler, queue->op, slots, count, "cpu_jobs");
}

static void note_failure(struct scheduler *scheduler, const cb_error *error) {
    const bool giving_up = ++scheduler->failures_in_a_row == MAX_FAILURES;
    if (giving_up || !scheduler->failure_reported) {
        (void)fprintf(stderr, "hybrid: %s failed (%s); %s\n",
                      cb_backend_info(scheduler->device)->name, error->message,
                      giving_up ? "the CPU takes all jobs from now on" : "the CPU took its jobs");
    }
    scheduler->failure_reported = true;
}

static void free_device_batch(struct device_batch *sent) {
    if (sent->outputs) {
        cb_wipe(sent->outputs, sent->outputs_len);
    }
    free(sent->outputs);
    free(sent->slots);
    free(sent->batch.jobs);
    free(sent);
}

/* Keeps the device's answers, and has the CPU do the rest. */
static void unpack(struct scheduler *scheduler, struct device_batch *sent, const cb_error *error) {
    uint64_t left = 0;
    bool failed = false;
    for (uint64_t i = 0; i < sent->batch.count; i++) {
        const cb_job *job = &sent->batch.jobs[i];
        const struct slot slot = sent->slots[i];
        if (job->status == CB_OK && job->out != slot.task->out) {
            memcpy(slot.task->out, job->out, job->out_len);
        }
        if (job->status == CB_OK || job->status == CB_AUTH_FAILED || job->status == CB_REJECTED) {
            finish(slot, job->status, "device_jobs");
        } else {
            failed |= job->status != CB_UNSUPPORTED && job->status != CB_BAD_KEY;
            sent->slots[left++] = slot;
        }
    }
    if (failed) {
        note_failure(scheduler, error);
    } else if (scheduler->failures_in_a_row < MAX_FAILURES) {
        scheduler->failures_in_a_row = 0;
    }
    run_on_cpu(scheduler, sent->batch.op, sent->slots, left, failed ? "fallback_jobs" : "cpu_jobs");
    free_device_batch(sent);
}

/* NULL, with the queue as it was, if there is no memory. */
static struct device_batch *pack(struct queue *queue) {
    const uint64_t count = MIN(queue->waiting, queue->thresholds.max);
    struct device_batch *sent = calloc(1, sizeof *sent);
    if (!sent) {
        return NULL;
    }
    uint64_t seen = 0;
    for (const struct ticket *ticket = queue->head; seen < count; ticket = ticket->next) {
        for (uint64_t i = ticket->handed_out; i < ticket->work->count && seen < count;
             i++, seen++) {
            const cb_task *task = &ticket->work->tasks[i];
            sent->outputs_len +=
                task->in == task->out ? cb_op_output_length(queue->op, task->len) : 0;
        }
    }
    sent->batch = batch_of(queue->op, calloc(count + 1, sizeof(cb_job)), count);
    sent->slots = calloc(count + 1, sizeof *sent->slots);
    sent->outputs = malloc(sent->outputs_len + 1);
    if (!sent->batch.jobs || !sent->slots || !sent->outputs) {
        free_device_batch(sent);
        return NULL;
    }
    uint8_t *output = sent->outputs;
    for (uint64_t i = 0; i < count; i++) {
        cb_job *job = &sent->batch.jobs[i];
        sent->slots[i] = take_oldest(queue);
        *job = job_for(queue->op, sent->slots[i].task, true);
        if (job->in == job->out) {
            job->out = output;
            output += job->out_len;
        }
    }
    return sent;
}

/* Of the queues that hold their minimum, the one whose head has waited longest, so that a busy
 * operation cannot starve another. NULL if there is none, or no room on the device. */
static struct queue *next_for_device(const struct scheduler *scheduler) {
    const uint64_t room = cb_backend_info(scheduler->device)->max_in_flight;
    if (scheduler->failures_in_a_row >= MAX_FAILURES ||
        scheduler->batches_on_device >= (room ? room : 1)) {
        return NULL;
    }
    struct queue *oldest = NULL;
    for (struct queue *queue = scheduler->queues; queue; queue = queue->next) {
        if (queue->device_has_op && queue->waiting >= queue->thresholds.min &&
            (!oldest || queue->head->arrival < oldest->head->arrival)) {
            oldest = queue;
        }
    }
    return oldest;
}

static void feed_device(struct scheduler *scheduler) {
    for (struct queue *queue; (queue = next_for_device(scheduler));) {
        cb_report *oldest_report = queue->head->work->report;
        struct device_batch *sent = pack(queue);
        if (!sent) {
            return;
        }
        cb_report_add(oldest_report, "device_batches", 1, 0);
        cb_error error;
        if (cb_submit(scheduler->device, &sent->batch, &error) != CB_OK) {
            unpack(scheduler, sent, &error); /* every job has the refusal as its status */
            continue;
        }
        struct device_batch **end = &scheduler->on_device;
        while (*end) {
            end = &(*end)->next;
        }
        *end = sent;
        scheduler->batches_on_device++;
    }
}

/* Unpacks what has finished, waiting for the oldest if asked. Says whether there was any. */
static bool collect(struct scheduler *scheduler, bool wait) {
    bool collected = false;
    for (struct device_batch **link = &scheduler->on_device; *link;) {
        struct device_batch *sent = *link;
        cb_error error;
        if (cb_poll(scheduler->device, &sent->batch, wait && !collected, &error) == CB_PENDING) {
            link = &sent->next;
            continue;
        }
        *link = sent->next;
        scheduler->batches_on_device--;
        unpack(scheduler, sent, &error);
        collected = true;
    }
    return collected;
}

static struct queue *queue_for(struct scheduler *scheduler, cb_op op) {
    struct queue *queue = scheduler->queues;
    while (queue && queue->op != op) {
        queue = queue->next;
    }
    if (queue) {
        return queue;
    }
    queue = malloc(sizeof *queue);
    if (queue) {
        *queue = (struct queue){
            .next = scheduler->queues,
            .op = op,
            .thresholds = tuning_thresholds(&scheduler->tuning, op),
            .device_has_op = cb_find_capability(cb_backend_info(scheduler->device), op) != NULL};
        scheduler->queues = queue;
    }
    return queue;
}

cb_status scheduler_submit(struct scheduler *scheduler, cb_work *work, cb_error *error) {
    struct queue *queue = queue_for(scheduler, work->op);
    struct ticket *ticket = queue ? calloc(1, sizeof *ticket) : NULL;
    if (!ticket) {
        return cb_fail(error, CB_NO_MEMORY, "no memory to queue the batch");
    }
    ticket->queue = queue;
    ticket->work = work;
    ticket->arrival = scheduler->arrivals++;
    *(queue->head ? &queue->tail->next : &queue->head) = ticket;
    queue->tail = ticket;
    queue->waiting += work->count;
    work->ticket = ticket;
    feed_device(scheduler);
    return CB_OK;
}

cb_status scheduler_poll(struct scheduler *scheduler, cb_work *work, bool wait, cb_error *error) {
    struct ticket *ticket = work->ticket;
    do {
        const bool collected = collect(scheduler, false);
        feed_device(scheduler);
        const struct queue *queue = ticket->queue;
        if (collected && queue->device_has_op && queue->waiting >= queue->thresholds.min) {
            continue; /* the device is keeping up, and may have room again at once */
        }
        if (ticket->handed_out < work->count) {
            take_share_on_cpu(scheduler, ticket->queue);
        } else if (wait && ticket->finished < work->count) {
            collect(scheduler, true);
        }
    } while (wait && ticket->finished < work->count);
    if (ticket->finished < work->count) {
        return CB_PENDING;
    }
    if (ticket->error.message[0]) {
        *error = ticket->error;
    }
    free(ticket);
    return CB_OK;
}

void scheduler_free(struct scheduler *scheduler) {
    while (scheduler->queues) {
        struct queue *queue = scheduler->queues;
        scheduler->queues = queue->next;
        free(queue);
    }
    cb_close(scheduler->device);
    cb_close(scheduler->cpu);
    tuning_free(&scheduler->tuning);
}
