/* An exhibit has one operation, which it gets right and declares constant-time, and one leak. The
 * option mended=yes takes the leak out. frame.c makes a backend of it. */
#ifndef BACKENDS_EXAMPLE_LEAKY_EXHIBIT_H
#define BACKENDS_EXAMPLE_LEAKY_EXHIBIT_H

#include <cipherbed/backend.h>
#include <stdbool.h>

struct exhibit {
    cb_capability capability;
    size_t key_size;
    void (*prepare_key)(void *key, const cb_key_material *material);
    void (*run)(cb_task *task, bool mended);
};

extern const struct exhibit exhibit;

/* All ones if the lowest bit is set. The compiler must not see that it has only two values, or it
 * may bring the branch back. */
static inline uint64_t mask_of(uint64_t bit) {
    uint64_t mask = -(bit & 1);
    __asm__("" : "+r"(mask));
    return mask;
}

#endif
