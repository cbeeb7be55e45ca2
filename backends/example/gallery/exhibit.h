/* An exhibit is `ref` with one mistake. It defines exhibit_run, and frame.c supplies the rest. */
#ifndef BACKENDS_EXAMPLE_GALLERY_EXHIBIT_H
#define BACKENDS_EXAMPLE_GALLERY_EXHIBIT_H

#include <cipherbed/backend.h>
#include <stdbool.h>

/* What a task's `key` points to. */
struct exhibit_key {
    void *honest;
    uint8_t secret[32];         /* its first bytes */
    cb_bytes n, exponent, p, q; /* the exponent is modexp's, or the public one */
    uint8_t storage[];
};

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count);

/* False unless an exhibit defines it. If true, the backend does GCM decryption only, and declares
 * CB_CAP_COMPARES_TAG. */
bool exhibit_compares_tags(void);

/* An exhibit with a queue defines these too. It holds up to EXHIBIT_QUEUE batches. */
#define EXHIBIT_QUEUE 4
__attribute__((weak)) cb_status exhibit_submit(void *instance, cb_work *work, cb_error *error);
__attribute__((weak)) cb_status exhibit_poll(void *instance, cb_work *work, int wait,
                                             cb_error *error);

/* Does one task correctly. */
void honest(cb_op op, cb_task *task);

static inline bool is(cb_op op, uint32_t algorithm) {
    return CB_OP_ALGORITHM(op) == algorithm;
}

#endif
