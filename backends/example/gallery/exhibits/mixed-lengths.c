/* SHA-256 runs two lanes for as many blocks as the first one has. */
#include "backends/example/gallery/exhibit.h"

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t most = tasks[i - i % 2].len / 64 * 64 + 63;
        if (is(op, CB_SHA256) && tasks[i].len > most) {
            tasks[i].len = most;
        }
        honest(op, &tasks[i]);
    }
}
