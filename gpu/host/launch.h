/* The kernels, and how many threads each is given. */
#ifndef GPU_HOST_LAUNCH_H
#define GPU_HOST_LAUNCH_H

#include <stdbool.h>
#include <stdint.h>

#include "gpu/kernels/layout.h"

typedef enum gpu_kernel {
    GPU_AES_ECB_ENCRYPT,
    GPU_AES_ECB_DECRYPT,
    GPU_AES_CBC_DECRYPT,
    GPU_AES_CTR,
    GPU_AES_GCM,
    GPU_AES_CBC_ENCRYPT,
    GPU_GHASH,
    GPU_SHA1,
    GPU_SHA256,
    GPU_CRT_SPLIT,
    GPU_CRT_COMBINE,
    GPU_POWER_SERIAL,
    GPU_POWER_SPREAD,
    GPU_POWER_SSLSHADER,
    GPU_KERNELS
} gpu_kernel;

typedef struct gpu_launch {
    gpu_kernel kernel;
    gpu_plan plan;
} gpu_launch;

typedef struct gpu_traits {
    bool cpu_layout; /* a group is one thread that runs through its memory in order */
    uint32_t compute_units;
    uint32_t spread_threads; /* in a group of power_spread */
} gpu_traits;

typedef struct gpu_grid {
    uint32_t groups, threads;
} gpu_grid;

const char *gpu_kernel_name(gpu_kernel kernel);
bool gpu_kernel_is_aes(gpu_kernel kernel);

/* A kernel whose threads cooperate may need more than `max_threads`; every other keeps to it. */
gpu_grid gpu_grid_for(const gpu_launch *launch, const gpu_traits *traits, uint32_t max_threads);

#endif
