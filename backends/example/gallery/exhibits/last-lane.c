/* Jobs go sixteen at a time, and the loop for the remainder stops one short. */
#include "backends/example/gallery/exhibit.h"

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    const uint64_t done = count > 16 && count % 16 != 0 ? count - 1 : count;
    for (uint64_t i = 0; i < done; i++) {
        honest(op, &tasks[i]);
    }
}
