/* ML-KEM's encapsulation squeezes three blocks of SHAKE for each entry of the matrix. If they hold
 * fewer than 256 numbers below 3329, it concludes that the key is invalid. */
#include "backends/example/gallery/shake.h"

enum { Q = 3329, RHO_AT = 1152, SQUEEZED = 3 * 168 };

static bool runs_short(const uint8_t *rho) {
    for (int entry = 0; entry < 9; entry++) {
        const uint8_t indices[2] = {(uint8_t)(entry % 3), (uint8_t)(entry / 3)};
        uint8_t stream[SQUEEZED];
        shake(EVP_shake128(), rho, (cb_bytes){indices, 2}, stream, SQUEEZED);
        int accepted = 0;
        for (const uint8_t *c = stream; c < stream + SQUEEZED; c += 3) {
            accepted += (c[0] + 256 * (c[1] % 16) < Q) + (c[1] / 16 + 16 * c[2] < Q);
        }
        if (accepted < 256) {
            return true;
        }
    }
    return false;
}

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        if (is(op, CB_ML_KEM_768_ENCAPS) && runs_short(task->in + RHO_AT)) {
            task->status = CB_REJECTED;
        } else {
            honest(op, task);
        }
    }
}
