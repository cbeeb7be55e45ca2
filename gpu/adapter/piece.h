/* A piece is as much of a batch as goes to the device at once. This lays one out in an arena, says
 * which kernels to launch on it, and takes the results out again. */
#ifndef GPU_ADAPTER_PIECE_H
#define GPU_ADAPTER_PIECE_H

#include <cipherbed/backend.h>

#include "gpu/host/device.h"
#include "gpu/host/keys.h"

/* What all of a backend's pieces share. */
typedef struct packer {
    gpu_aes_tables tables;
    gpu_kernel power;
    uint64_t passes; /* over tasks, to tell whether a key has been met in this one */
} packer;

typedef struct piece {
    cb_op op;
    cb_task **tasks;
    size_t count;
    gpu_plan plan;
    size_t staging_bytes, arena_bytes;
} piece;

/* Takes the first task, and as many more as have keys of its width and fit in `budget` bytes. */
piece piece_plan(packer *shared, cb_op op, cb_task **tasks, size_t count, uint64_t budget);

gpu_order piece_pack(packer *shared, const piece *part, uint8_t *staging);
void piece_unpack(const piece *part, const uint8_t *staging);

/* About how much of an arena the task takes, without its key. */
uint64_t piece_task_bytes(const packer *shared, cb_op op, const cb_task *task);

static inline bool is_exponentiation(cb_op op) {
    const uint32_t algorithm = CB_OP_ALGORITHM(op);
    return algorithm == CB_RSA_PRIVATE || algorithm == CB_RSA_PUBLIC || algorithm == CB_MODEXP;
}

#endif
