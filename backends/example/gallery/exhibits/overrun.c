/* SHA-1 stores its five words as three pairs. */
#include "backends/example/gallery/exhibit.h"

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        honest(op, task);
        if (is(op, CB_SHA1)) {
            memset(task->out + 20, 0, 4);
        }
    }
}
