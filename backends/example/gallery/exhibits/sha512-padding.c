/* SHA-512 pads as SHA-256 does, leaving 8 bytes for the message's length. */
#define OPENSSL_SUPPRESS_DEPRECATED /* nothing newer offers the bare compression function */
#include <openssl/sha.h>

#include "backends/example/gallery/exhibit.h"

static void hash(cb_task *task) {
    const size_t tail = task->len % SHA512_CBLOCK;
    const size_t padded = tail + 1 + 8 <= SHA512_CBLOCK ? SHA512_CBLOCK : 2 * SHA512_CBLOCK;
    uint8_t last[2 * SHA512_CBLOCK] = {0};
    memcpy(last, task->in + task->len - tail, tail);
    last[tail] = 0x80;
    for (size_t i = 0; i < 8; i++) {
        last[padded - 1 - i] = (uint8_t)(8 * task->len >> 8 * i);
    }
    SHA512_CTX state;
    SHA512_Init(&state);
    SHA512_Update(&state, task->in, task->len - tail);
    SHA512_Update(&state, last, padded);
    for (size_t i = 0; i < SHA512_DIGEST_LENGTH; i++) {
        task->out[i] = (uint8_t)(state.h[i / 8] >> (56 - 8 * (i % 8)));
    }
}

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        if (is(op, CB_SHA512)) {
            hash(task);
        } else {
            honest(op, task);
        }
    }
}
