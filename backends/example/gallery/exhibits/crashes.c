/* SHA-256 asserts that the padding fits in the last block, which it need not. */
#include <stdlib.h>

#include "backends/example/gallery/exhibit.h"

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        if (is(op, CB_SHA256) && task->len % 64 == 56) {
            abort();
        }
        honest(op, task);
    }
}
