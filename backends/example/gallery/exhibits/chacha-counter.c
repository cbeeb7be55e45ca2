/* ChaCha20 makes eight blocks at once. It gives each its counter by adding 0 to 7 to the first
 * one's, with an instruction that adds bytes. */
#include "backends/example/gallery/chacha.h"

#define LANES 8

static void use_key_stream(cb_task *task, uint64_t at, uint32_t counter) {
    uint8_t block[CHACHA_BLOCK];
    chacha_block(task, counter, block);
    for (size_t i = 0; i < CHACHA_BLOCK && at + i < task->len; i++) {
        task->out[at + i] ^= block[i];
    }
}

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        honest(op, task);
        if (!is(op, CB_CHACHA20_POLY1305_ENC)) {
            continue;
        }
        for (uint64_t at = 0; at < task->len; at += CHACHA_BLOCK) {
            const uint32_t index = (uint32_t)(at / CHACHA_BLOCK), lane = index % LANES;
            const uint32_t first = 1 + index - lane;
            const uint32_t counter = (first & ~0xffU) | (uint8_t)(first + lane);
            if (counter != first + lane) { /* takes off ref's key stream, and puts on its own */
                use_key_stream(task, at, first + lane);
                use_key_stream(task, at, counter);
            }
        }
    }
}
