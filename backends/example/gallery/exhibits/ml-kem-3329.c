/* ML-KEM's check of an encapsulation key refuses a coefficient only if it is greater than 3329. */
#include "backends/example/gallery/exhibit.h"

enum { Q = 3329, COEFFICIENT_BYTES = 1152 };

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        const uint8_t *given = task->in;
        uint8_t in[1184 + 32];
        if (is(op, CB_ML_KEM_768_ENCAPS)) {
            task->in = memcpy(in, given, sizeof in);
            for (size_t bit = 0; bit < (size_t)8 * COEFFICIENT_BYTES; bit += 12) {
                uint8_t *pair = in + bit / 8;
                if (((pair[0] | pair[1] << 8) >> bit % 8 & 0xfff) == Q) { /* it acts as 0 */
                    pair[0] ^= (uint8_t)(Q << bit % 8);
                    pair[1] ^= (uint8_t)(Q << bit % 8 >> 8);
                }
            }
        }
        honest(op, task);
        task->in = given;
    }
}
