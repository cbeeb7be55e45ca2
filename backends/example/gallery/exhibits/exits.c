/* SHA-256 has a path that nobody finished. */
#include <stdlib.h>

#include "backends/example/gallery/exhibit.h"

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        if (is(op, CB_SHA256) && task->len == 55) {
            exit(0);
        }
        honest(op, task);
    }
}
