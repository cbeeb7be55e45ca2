/* A CUDA device, through whichever driver it is given. */
#ifndef GPU_CUDA_DEVICE_H
#define GPU_CUDA_DEVICE_H

#include "gpu/cuda/driver.h"
#include "gpu/host/device.h"

/* The module as machine code for compute capability `architecture / 10`.`architecture % 10`. */
typedef struct cuda_cubin {
    uint64_t architecture;
    const void *image;
} cuda_cubin;

/* The module as PTX, and its cubins, ended by an empty one. Both come from the build. */
extern const char cuda_ptx[];
extern const cuda_cubin cuda_cubins[];

/* Loads NVIDIA's driver, which then stays loaded. */
gpu_status cuda_load_driver(cuda_driver *driver, gpu_error *error);

/* Loads the one of `cubins` that suits the device; if there is none, or `cubins` is NULL, the PTX.
 */
gpu_status cuda_open_device(const cuda_driver *driver, int ordinal, size_t streams,
                            const cuda_cubin *cubins, gpu_device **device, gpu_error *error);

#endif
