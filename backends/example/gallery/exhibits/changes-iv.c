/* CBC leaves the next IV in the caller's, as OpenSSL's low-level routine does. */
#include "backends/example/gallery/exhibit.h"

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        honest(op, task);
        if (is(op, CB_AES_CBC_ENC) && task->len > 0) {
            memcpy((uint8_t *)task->iv, task->out + task->len - 16, 16);
        }
    }
}
