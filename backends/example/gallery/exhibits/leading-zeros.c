/* A result is exported without its leading zeros, as BN_bn2bin and mpz_export do. */
#include "backends/example/gallery/exhibit.h"

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        honest(op, task);
        for (uint64_t len = task->len; is(op, CB_RSA_PRIVATE) && len > 1 && task->out[0] == 0;
             len--) {
            memmove(task->out, task->out + 1, len - 1);
        }
    }
}
