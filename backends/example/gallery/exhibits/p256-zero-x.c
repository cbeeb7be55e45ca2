/* P-256 ECDH writes the point at infinity as (0, 0), and recognises it by x alone. */
#include "backends/example/gallery/exhibit.h"

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    static const uint8_t zero[32];
    for (cb_task *task = tasks; task < tasks + count; task++) {
        if (is(op, CB_P256_ECDH) && memcmp(task->in + 33, zero, sizeof zero) == 0) {
            task->status = CB_REJECTED;
        } else {
            honest(op, task);
        }
    }
}
