/* ML-KEM's decapsulation answers a spoilt ciphertext with an error, and so tells its sender. */
#include "backends/example/gallery/shake.h"

enum { Z_AT = 2368, CIPHERTEXT_AT = 2400, CIPHERTEXT_BYTES = 1088 };

static void decapsulate(cb_op op, cb_task *task) {
    uint8_t rejection_secret[32];
    shake(EVP_shake256(), task->in + Z_AT, (cb_bytes){task->in + CIPHERTEXT_AT, CIPHERTEXT_BYTES},
          rejection_secret, sizeof rejection_secret);
    honest(op, task);
    if (memcmp(task->out, rejection_secret, sizeof rejection_secret) == 0) {
        task->status = CB_REJECTED;
    }
}

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        (is(op, CB_ML_KEM_768_DECAPS) ? decapsulate : honest)(op, task);
    }
}
