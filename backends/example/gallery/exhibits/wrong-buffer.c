/* P-256 ECDH packs the jobs with valid points into lanes, and hands lane i's result to job i. */
#include "backends/example/gallery/exhibit.h"

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    uint64_t lane = 0;
    for (cb_task *task = tasks; task < tasks + count; task++) {
        uint8_t *own = task->out;
        task->out = is(op, CB_P256_ECDH) ? tasks[lane].out : own;
        honest(op, task);
        task->out = own;
        lane += task->status == CB_OK;
    }
}
