/* X25519 carries its result into 255 bits, and never subtracts p from it. So 1 to 18 come out with
 * p added. Zero stays zero, as a product with zero does. */
#include "backends/example/gallery/exhibit.h"

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    static const uint8_t zeros[31];
    for (cb_task *task = tasks; task < tasks + count; task++) {
        honest(op, task);
        uint8_t *u = task->out;
        if (is(op, CB_X25519) && u[0] >= 1 && u[0] <= 18 && memcmp(u + 1, zeros, 31) == 0) {
            u[0] += 0xed;
            memset(u + 1, 0xff, 30);
            u[31] = 0x7f;
        }
    }
}
