/* SHA-256 waits for a device that was given no work. */
#include <unistd.h>

#include "backends/example/gallery/exhibit.h"

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        while (is(op, CB_SHA256) && task->len == 0) {
            pause();
        }
        honest(op, task);
    }
}
