/* GCM hands over its tag a whole word at a time. */
#include "backends/example/gallery/exhibit.h"

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        honest(op, task);
        const uint32_t copied = task->tag_len / 4 * 4;
        if (is(op, CB_AES_GCM_ENC)) {
            memset(task->tag + copied, 0, sizeof task->tag - copied);
        }
    }
}
