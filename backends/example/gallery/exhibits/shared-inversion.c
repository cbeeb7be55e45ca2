/* X25519 inverts the product of eight jobs' denominators, and gets each inverse from that. A point
 * of small order has the denominator 0, and then so has the product. */
#include "backends/example/gallery/exhibit.h"

#define LANES 8

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    static const uint8_t zero[32];
    for (uint64_t first = 0; first < count; first += LANES) {
        const uint64_t end = first + LANES < count ? first + LANES : count;
        bool product_is_zero = false;
        for (uint64_t i = first; i < end; i++) {
            honest(op, &tasks[i]);
            product_is_zero |= is(op, CB_X25519) && memcmp(tasks[i].out, zero, sizeof zero) == 0;
        }
        for (uint64_t i = first; i < end && product_is_zero; i++) {
            memcpy(tasks[i].out, zero, sizeof zero);
        }
    }
}
