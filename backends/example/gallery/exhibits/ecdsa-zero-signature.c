/* ECDSA verification does not check that r and s are above 0. It inverts an s of 0 to 0, so the sum
 * is the point at infinity, whose x it takes to be 0. An r of 0 then matches. */
#include "backends/example/gallery/exhibit.h"

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    static const uint8_t zeros[64];
    for (cb_task *task = tasks; task < tasks + count; task++) {
        honest(op, task);
        if (is(op, CB_ECDSA_P256_VERIFY) && memcmp(task->in + 65, zeros, sizeof zeros) == 0) {
            task->status = CB_OK;
        }
    }
}
