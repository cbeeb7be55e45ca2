/* Our kernels on an NVIDIA GPU. */
#include <limits.h>

#include "backends/gpu/adapter.h"
#include "gpu/cuda/device.h"

static const cb_option_help help[] = {
    {"device", "N", "which GPU (default: 0)"},
    GPU_OPTIONS,
};

static cb_status cuda_open(const cb_option *options, uint64_t count, cb_info *info, void **instance,
                           cb_error *error) {
    option_reader reader = {options, count, error, CB_OK};
    const gpu_settings settings = gpu_read_settings(&reader);
    const uint64_t ordinal = option_number(&reader, "device", 0, INT_MAX, 0);
    if (reader.status != CB_OK) {
        return reader.status;
    }
    cuda_driver driver;
    gpu_device *device = NULL;
    gpu_error cause;
    gpu_status opened = cuda_load_driver(&driver, &cause);
    if (opened == GPU_OK) {
        const cb_status status = gpu_claim_driver(error);
        if (status != CB_OK) {
            return status;
        }
        opened =
            cuda_open_device(&driver, (int)ordinal, settings.streams, cuda_cubins, &device, &cause);
    }
    return opened == GPU_OK ? gpu_backend_open(device, &settings, info, instance, error)
                            : status_for_abi(opened, &cause, error);
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "cuda",
    .summary = "our GPU kernels on an NVIDIA GPU",
    .options = help,
    .option_count = CB_COUNT(help),
    .open = cuda_open,
    .close = gpu_backend_close,
    GPU_BACKEND_CALLS,
};
