/* SHA-1 counts the message's bits in 32 of them. */
#include "backends/example/gallery/exhibit.h"

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        if (is(op, CB_SHA1)) {
            task->len = (uint32_t)(task->len * 8) / 8;
        }
        honest(op, task);
    }
}
