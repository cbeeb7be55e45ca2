/* CTR loads a whole block at the end of the message, and uses only what it needs. */
#include "backends/example/gallery/exhibit.h"

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        for (uint64_t at = task->len; is(op, CB_AES_CTR) && at % 16 != 0; at++) {
            (void)((const volatile uint8_t *)task->in)[at];
        }
        honest(op, task);
    }
}
