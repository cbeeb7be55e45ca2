/* Any OpenCL 1.2 device. */
#ifndef GPU_OPENCL_DEVICE_H
#define GPU_OPENCL_DEVICE_H

#include "gpu/host/device.h"

typedef enum opencl_layout { OPENCL_SUITED, OPENCL_AS_CPU, OPENCL_AS_GPU } opencl_layout;

/* `platform` and `name` are as for opencl_choose. */
gpu_status opencl_open_device(const char *platform, const char *name, opencl_layout layout,
                              size_t streams, gpu_device **device, gpu_error *error);

#endif
