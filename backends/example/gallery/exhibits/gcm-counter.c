/* GCM encrypts with the CTR routine, whose counter carries out of the low 32 bits. */
#include <stdlib.h>

#include "backends/example/gallery/exhibit.h"

static void gcm(cb_op op, cb_task *task) {
    /* The first block of key stream, decrypted, is the first counter. */
    uint8_t counter[16] = {0}, *message = malloc(task->len);
    cb_task probe = {.key = task->key,
                     .in = counter,
                     .out = counter,
                     .len = 16,
                     .iv = task->iv,
                     .iv_len = task->iv_len,
                     .aad = task->aad};
    if (!message) {
        task->status = CB_NO_MEMORY;
        return;
    }
    honest(op, &probe);
    honest(CB_OP(CB_AES_ECB_DEC, CB_OP_BITS(op)), &probe);
    memcpy(message, task->in, task->len);
    honest(op, task);
    honest(CB_OP(CB_AES_CTR, CB_OP_BITS(op)), &(cb_task){.key = task->key,
                                                         .in = message,
                                                         .out = task->out,
                                                         .len = task->len,
                                                         .iv = counter,
                                                         .iv_len = 16});
    free(message);
}

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        (is(op, CB_AES_GCM_ENC) && task->len > 0 ? gcm : honest)(op, task);
    }
}
