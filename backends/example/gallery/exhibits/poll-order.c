/* Polling finishes the oldest batch in the queue, whichever one was asked about. */
#include "backends/example/gallery/exhibit.h"

static cb_work *queue[EXHIBIT_QUEUE];
static uint64_t submitted, finished;

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (uint64_t i = 0; i < count; i++) {
        honest(op, &tasks[i]);
    }
}

cb_status exhibit_submit(void *instance, cb_work *work, cb_error *error) {
    (void)instance, (void)error;
    queue[submitted++ % EXHIBIT_QUEUE] = work;
    return CB_OK;
}

cb_status exhibit_poll(void *instance, cb_work *work, int wait, cb_error *error) {
    (void)instance, (void)work, (void)wait, (void)error;
    const cb_work *oldest = queue[finished++ % EXHIBIT_QUEUE];
    exhibit_run(oldest->op, oldest->tasks, oldest->count);
    return CB_OK;
}
