/* X25519 refuses a u that is not below 2^255 - 19, where RFC 7748 says to reduce it. */
#include "backends/example/gallery/exhibit.h"

static bool is_reduced(const uint8_t u[32]) {
    uint8_t all = u[31] | 0x80;
    for (int i = 1; i < 31; i++) {
        all &= u[i];
    }
    return all != 0xff || u[0] < 0xed;
}

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        if (is(op, CB_X25519) && !is_reduced(task->in + 32)) {
            task->status = CB_REJECTED;
        } else {
            honest(op, task);
        }
    }
}
