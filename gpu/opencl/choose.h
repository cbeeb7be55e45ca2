/* Finding the device that the user means. */
#ifndef GPU_OPENCL_CHOOSE_H
#define GPU_OPENCL_CHOOSE_H

#include "gpu/opencl/api.h"

enum { OPENCL_NAME_SIZE = 256 };

typedef struct opencl_choice {
    cl_platform_id platform;
    cl_device_id device;
    cl_device_type type;
    char platform_name[OPENCL_NAME_SIZE], device_name[OPENCL_NAME_SIZE];
} opencl_choice;

/* Each is an index, a part of a name in any case, or NULL for any. Of the devices that match, this
 * takes the first that is not a CPU, or else the first. */
gpu_status opencl_choose(const char *platform, const char *device, opencl_choice *choice,
                         gpu_error *error);

/* A string of the device's, cut to fit. */
gpu_status opencl_device_text(cl_device_id device, cl_device_info which,
                              char text[OPENCL_NAME_SIZE], gpu_error *error);

#endif
