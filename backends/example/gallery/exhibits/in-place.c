/* CBC decryption reads the previous ciphertext block from the input, after writing over it. */
#include "backends/example/gallery/exhibit.h"

static void cbc_decrypt(cb_op op, cb_task *task) {
    for (uint64_t at = 0; at < task->len; at += 16) {
        honest(op, &(cb_task){.key = task->key,
                              .in = task->in + at,
                              .out = task->out + at,
                              .len = 16,
                              .iv = at ? task->in + at - 16 : task->iv,
                              .iv_len = 16});
    }
}

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        (is(op, CB_AES_CBC_DEC) ? cbc_decrypt : honest)(op, task);
    }
}
