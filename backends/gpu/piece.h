/* A piece is as much of a batch as goes to the device at once. This lays one out in an arena, says
 * which kernels to launch on it, and takes the results out again. */
#ifndef BACKENDS_GPU_PIECE_H
#define BACKENDS_GPU_PIECE_H

#include <cipherbed/backend.h>

#include "gpu/host/device.h"
#include "gpu/host/keys.h"

/* What all of a backend's pieces share. */
typedef struct packer {
    gpu_aes_tables tables;
    gpu_kernel power;
    uint64_t passes; /* numbers each pass over tasks, so that a pass counts or copies a key once */
} packer;

/* How a task lies in the arena. Switches on this have no default, so the compiler names each one
 * that a new format must join. */
typedef enum task_format {
    FORMAT_BLOCKS,
    FORMAT_GCM,
    FORMAT_GHASH,
    FORMAT_SHA,
    FORMAT_NUMBER
} task_format;

/* The detail of a row. */
typedef struct gpu_algorithm {
    task_format format;
    gpu_kernel kernel; /* FORMAT_NUMBER uses the packer's `power` instead */
    gpu_key *(*make_key)(const packer *shared, const struct gpu_algorithm *algorithm,
                         const cb_key_material *material); /* NULL for SHA */
    uint32_t digest_words;                                 /* SHA and HMAC */
    bool decrypts;
    bool crt, public_exponent;
} gpu_algorithm;

typedef struct piece {
    const gpu_algorithm *algorithm;
    cb_task **tasks;
    size_t count;
    gpu_plan plan;
    size_t staging_bytes, arena_bytes;
} piece;

/* Takes the first task, and as many more as have keys of its width and fit in `budget` bytes. */
piece piece_plan(packer *shared, const gpu_algorithm *algorithm, uint32_t bits, cb_task **tasks,
                 size_t count, uint64_t budget);

gpu_order piece_pack(packer *shared, const piece *part, uint8_t *staging);
void piece_unpack(const piece *part, const uint8_t *staging);

/* About how much of an arena the task takes, without its key. */
uint64_t piece_task_bytes(const packer *shared, const gpu_algorithm *algorithm,
                          const cb_task *task);

#endif
