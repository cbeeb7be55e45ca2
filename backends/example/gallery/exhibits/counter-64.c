/* CTR keeps its counter in a 64-bit lane, as a vector addition would. */
#include "backends/example/gallery/exhibit.h"

static void ctr(cb_op op, cb_task *task) {
    uint8_t counter[16];
    memcpy(counter, task->iv, sizeof counter);
    for (uint64_t at = 0; at < task->len; at += 16) {
        honest(op, &(cb_task){.key = task->key,
                              .in = task->in + at,
                              .out = task->out + at,
                              .len = task->len - at < 16 ? task->len - at : 16,
                              .iv = counter,
                              .iv_len = 16});
        for (int i = 15; i >= 8 && ++counter[i] == 0; i--) {
        }
    }
}

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        (is(op, CB_AES_CTR) ? ctr : honest)(op, task);
    }
}
