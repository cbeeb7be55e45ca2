/* How a kernel walks through a message: a group of vectors at a time, then one step for the rest.
 */
#ifndef AESNI_AES_GROUP_H
#define AESNI_AES_GROUP_H

#include "aesni/aes/aes.h"
#include "aesni/vector/blocks.h"
#include "aesni/vector/words.h"

/* Two AES units with a latency of four cycles need eight independent vectors. */
enum {
    GROUP_VECS = 8,
    GROUP_BLOCKS = GROUP_VECS * VEC_BLOCKS,
    GROUP_BYTES = GROUP_VECS * VEC_BYTES
};

INLINE size_t vectors_in(size_t len) {
    return (len + VEC_BYTES - 1) / VEC_BYTES;
}

/* A message and how much of it is left. */
struct cursor {
    const uint8_t *in;
    uint8_t *out;
    size_t left;
};

INLINE struct cursor cursor_of(const struct aesni_job *job) {
    return (struct cursor){job->in, job->out, job->len};
}

INLINE void advance(struct cursor *at, size_t bytes) {
    at->in += bytes;
    at->out += bytes;
    at->left -= bytes;
}

/* A constant number of vectors, of which the last has 1 to VEC_BYTES bytes. */
struct step {
    int count;
    size_t last_len;
};

#define WHOLE_GROUP ((struct step){GROUP_VECS, VEC_BYTES})

INLINE vec step_load(struct step step, const uint8_t *in, int i) {
    return vec_load_start(in + i * VEC_BYTES, i == step.count - 1 ? step.last_len : VEC_BYTES);
}

INLINE void step_store(struct step step, uint8_t *out, int i, vec blocks) {
    vec_store_start(out + i * VEC_BYTES, blocks, i == step.count - 1 ? step.last_len : VEC_BYTES);
}

#define STEP_CASE(count, len, function, ...)                                                       \
    case count:                                                                                    \
        function((struct step){count, (len) - ((count) - 1) * VEC_BYTES}, __VA_ARGS__);            \
        break;

/* Calls `function(step, ...)` with the step that covers `len` bytes, at most a group, unless that
 * is 0. Each count has its own copy of the function. */
#define IN_ONE_STEP(len, ...)                                                                      \
    switch (vectors_in(len)) {                                                                     \
        STEP_CASE(1, len, __VA_ARGS__)                                                             \
        STEP_CASE(2, len, __VA_ARGS__)                                                             \
        STEP_CASE(3, len, __VA_ARGS__)                                                             \
        STEP_CASE(4, len, __VA_ARGS__)                                                             \
        STEP_CASE(5, len, __VA_ARGS__)                                                             \
        STEP_CASE(6, len, __VA_ARGS__)                                                             \
        STEP_CASE(7, len, __VA_ARGS__)                                                             \
        STEP_CASE(8, len, __VA_ARGS__)                                                             \
    default:;                                                                                      \
    }

/* Calls `function(step, at, ...)` for all that is left at the cursor. */
#define FOR_EACH_STEP(function, at, ...)                                                           \
    do {                                                                                           \
        for (; (at).left >= GROUP_BYTES; advance(&(at), GROUP_BYTES)) {                            \
            function(WHOLE_GROUP, at, __VA_ARGS__);                                                \
        }                                                                                          \
        IN_ONE_STEP((at).left, function, at, __VA_ARGS__)                                          \
    } while (0)

#endif
