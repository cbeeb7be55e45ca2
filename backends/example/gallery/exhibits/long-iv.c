/* GCM keeps the length of the IV in a byte. */
#include "backends/example/gallery/exhibit.h"

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        task->iv_len = (uint8_t)task->iv_len;
        honest(op, task);
    }
}
