/* X25519 reads all 256 bits of u, so the top one counts as 2^255, which is 19. */
#include "backends/example/gallery/exhibit.h"

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        const uint8_t *given = task->in;
        uint8_t in[64];
        if (is(op, CB_X25519) && given[63] & 0x80) {
            memcpy(in, given, sizeof in);
            in[63] &= 0x7f;
            for (unsigned i = 32, carry = 19; i < sizeof in; i++, carry >>= 8) {
                carry += in[i];
                in[i] = (uint8_t)carry;
            }
            task->in = in;
        }
        honest(op, task);
        task->in = given;
    }
}
