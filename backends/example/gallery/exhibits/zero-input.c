/* The last reduction subtracts n only from what is above n, so zero comes out as n. */
#include "backends/example/gallery/exhibit.h"

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        honest(op, task);
        if (is(op, CB_RSA_PUBLIC) && task->out[0] == 0 &&
            memcmp(task->out, task->out + 1, task->len - 1) == 0) {
            memcpy(task->out, ((const struct exhibit_key *)task->key)->n.data, task->len);
        }
    }
}
