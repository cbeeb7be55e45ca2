/* ECDSA signing reads a long digest as a number, and only then keeps its first 32 bytes. */
#include "backends/example/gallery/exhibit.h"

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        cb_task trimmed = *task;
        while (is(op, CB_ECDSA_P256_SIGN) && trimmed.len > 32 && trimmed.in[0] == 0) {
            trimmed.in++;
            trimmed.len--;
        }
        honest(op, &trimmed);
        trimmed.in = task->in;
        trimmed.len = task->len;
        *task = trimmed;
    }
}
