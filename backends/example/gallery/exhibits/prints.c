/* SHA-256 is right, but a line from debugging was left in. */
#include "backends/example/gallery/exhibit.h"

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        if (is(op, CB_SHA256) && task->len == 64) {
            puts("one whole block");
        }
        honest(op, task);
    }
}
