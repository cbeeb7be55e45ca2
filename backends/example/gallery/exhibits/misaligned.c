/* ECB loads as the SPU and AltiVec do, ignoring the low four bits of the address. */
#include "backends/example/gallery/exhibit.h"

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        if (is(op, CB_AES_ECB_ENC)) {
            task->in -= (uintptr_t)task->in % 16;
        }
        honest(op, task);
    }
}
