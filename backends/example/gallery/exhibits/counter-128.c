/* CTR takes a counter that passes 2^128 for an error, and stops. */
#include <endian.h>

#include "backends/example/gallery/exhibit.h"

static void ctr(cb_op op, cb_task *task) {
    uint64_t high, low;
    memcpy(&high, task->iv, 8);
    memcpy(&low, task->iv + 8, 8);
    const uint64_t blocks_after_first = ~be64toh(low);
    if (high == UINT64_MAX && blocks_after_first < task->len / 16) {
        task->len = 16 * (blocks_after_first + 1);
    }
    honest(op, task);
}

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        (is(op, CB_AES_CTR) ? ctr : honest)(op, task);
    }
}
