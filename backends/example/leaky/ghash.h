/* GHASH but for its multiplication, in constant time. The top bit is the coefficient of x^0. */
#ifndef BACKENDS_EXAMPLE_LEAKY_GHASH_H
#define BACKENDS_EXAMPLE_LEAKY_GHASH_H

#include "backends/example/leaky/exhibit.h"

__extension__ typedef unsigned __int128 element;

static inline element load(const uint8_t *bytes, uint64_t len) {
    element e = 0;
    for (uint64_t i = 0; i < 16; i++) {
        e = e << 8 | (i < len ? bytes[i] : 0);
    }
    return e;
}

static inline element only_if(uint64_t bit, element e) {
    const uint64_t mask = mask_of(bit);
    return e & ((element)mask << 64 | mask);
}

static inline element times_x(element e) {
    return e >> 1 ^ only_if((uint64_t)e, (element)0xe1 << 120);
}

static inline void ghash(cb_task *task, bool mended,
                         element (*times_key)(element e, const void *key, bool mended)) {
    element sum = load(task->iv, 16);
    for (uint64_t at = 0; at < task->len; at += 16) {
        sum = times_key(sum ^ load(task->in + at, task->len - at), task->key, mended);
    }
    for (int i = 0; i < 16; i++) {
        task->out[i] = (uint8_t)(sum >> (120 - 8 * i));
    }
}

#endif
