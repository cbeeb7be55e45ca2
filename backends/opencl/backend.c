/* Our kernels on any OpenCL device. */
#include "backends/gpu/adapter.h"
#include "gpu/opencl/device.h"

enum { OPTION_LAYOUT = 2 };
static const cb_option_help help[] = {
    {"platform", "N|NAME", "by number or a part of its name (default: any)"},
    {"device", "N|NAME", "likewise (default: the first that is not a CPU, or else the first)"},
    [OPTION_LAYOUT] = {"layout", "cpu|gpu",
                       "of tables, numbers and groups (default: what suits the device)"},
    GPU_OPTIONS,
};

static cb_status opencl_open(const cb_option *options, uint64_t count, cb_info *info,
                             void **instance, cb_error *error) {
    option_reader reader = {options, count, error, CB_OK};
    const gpu_settings settings = gpu_read_settings(&reader);
    static const opencl_layout layouts[] = {OPENCL_AS_CPU, OPENCL_AS_GPU, OPENCL_SUITED};
    const opencl_layout layout = layouts[option_choice(&reader, &help[OPTION_LAYOUT], 2)];
    const cb_status status = reader.status == CB_OK ? gpu_claim_driver(error) : reader.status;
    if (status != CB_OK) {
        return status;
    }
    gpu_device *device;
    gpu_error cause;
    const gpu_status opened =
        opencl_open_device(option_text(&reader, "platform"), option_text(&reader, "device"), layout,
                           settings.streams, &device, &cause);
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
