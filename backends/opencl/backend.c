/* Our kernels on any OpenCL device. */
#include "gpu/adapter/adapter.h"
#include "gpu/opencl/device.h"

static const cb_option_help help[] = {
    {"platform", "N|NAME", "by number or a part of its name (default: any)"},
    {"device", "N|NAME", "likewise (default: the first that is not a CPU, or else the first)"},
    {"layout", "cpu|gpu", "of tables, numbers and groups (default: what suits the device)"},
    GPU_OPTIONS,
};

static cb_status opencl_open(const cb_option *options, uint64_t count, cb_info *info,
                             void **instance, cb_error *error) {
    gpu_settings settings;
    cb_status status = gpu_read_settings(options, count, &settings, error);
    if (status != CB_OK) {
        return status;
    }
    const char *wanted = cb_option_value(options, count, "layout", NULL);
    opencl_layout layout = OPENCL_SUITED;
    if (wanted) {
        if (strcmp(wanted, "cpu") != 0 && strcmp(wanted, "gpu") != 0) {
            return cb_fail(error, CB_BAD_ARGUMENT, "layout must be cpu or gpu, not '%s'", wanted);
        }
        layout = strcmp(wanted, "cpu") == 0 ? OPENCL_AS_CPU : OPENCL_AS_GPU;
    }
    status = gpu_claim_driver(error);
    if (status != CB_OK) {
        return status;
    }
    gpu_device *device;
    gpu_error cause;
    const gpu_status opened = opencl_open_device(cb_option_value(options, count, "platform", NULL),
                                                 cb_option_value(options, count, "device", NULL),
                                                 layout, settings.streams, &device, &cause);
    return opened == GPU_OK ? gpu_backend_open(device, &settings, info, instance, error)
                            : status_for_abi(opened, &cause, error);
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER,
    .name = "opencl",
    .summary = "our GPU kernels on any OpenCL 1.2 device",
    .options = help,
    .option_count = CB_COUNT(help),
    .open = opencl_open,
    .close = gpu_backend_close,
    GPU_BACKEND_CALLS,
};
