#include "gpu/opencl/choose.h"

#include <CL/cl_ext.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/host/arithmetic.h"

enum { MOST_LISTED = 64, LONGEST_TEXT = 4096 };

typedef struct search {
    const char *platform, *device;
    opencl_choice best;
    char seen[512]; /* for the user, if none matches */
} search;

gpu_status opencl_device_text(cl_device_id device, cl_device_info which,
                              char text[OPENCL_NAME_SIZE], gpu_error *error) {
    char whole[LONGEST_TEXT];
    TRY(clGetDeviceInfo, device, which, sizeof whole, whole, NULL);
    (void)snprintf(text, OPENCL_NAME_SIZE, "%.*s", OPENCL_NAME_SIZE - 1, whole);
    return GPU_OK;
}

static bool matches(const char *wanted, cl_uint index, const char *name) {
    if (!wanted) {
        return true;
    }
    const bool is_index = wanted[0] && !wanted[strspn(wanted, "0123456789")];
    return is_index ? strtoull(wanted, NULL, 10) == index : strcasestr(name, wanted) != NULL;
}

static bool is_better(const opencl_choice *candidate, const opencl_choice *best) {
    return !best->device ||
           ((best->type & CL_DEVICE_TYPE_CPU) && !(candidate->type & CL_DEVICE_TYPE_CPU));
}

static gpu_status search_platform(search *wanted, cl_uint index, cl_platform_id platform,
                                  gpu_error *error) {
    opencl_choice candidate = {.platform = platform};
    cl_device_id devices[MOST_LISTED];
    cl_uint count = 0;
    TRY(clGetPlatformInfo, platform, CL_PLATFORM_NAME, OPENCL_NAME_SIZE, candidate.platform_name,
        NULL);
    TRY(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, MOST_LISTED, devices, &count);
    for (cl_uint i = 0; i < smaller(count, MOST_LISTED); i++) {
        candidate.device = devices[i];
        PASS_ON(opencl_device_text(devices[i], CL_DEVICE_NAME, candidate.device_name, error));
        TRY(clGetDeviceInfo, devices[i], CL_DEVICE_TYPE, sizeof candidate.type, &candidate.type,
            NULL);
        const size_t used = strlen(wanted->seen);
        (void)snprintf(wanted->seen + used, sizeof wanted->seen - used,
                       "%splatform=%u:device=%u (%.60s, %.80s)", used ? "; " : "", index, i,
                       candidate.platform_name, candidate.device_name);
        if (matches(wanted->platform, index, candidate.platform_name) &&
            matches(wanted->device, i, candidate.device_name) &&
            is_better(&candidate, &wanted->best)) {
            wanted->best = candidate;
        }
    }
    return GPU_OK;
}

static gpu_status search_all(search *wanted, gpu_error *error) {
    cl_platform_id platforms[MOST_LISTED];
    cl_uint count = 0;
    const cl_int result = clGetPlatformIDs(MOST_LISTED, platforms, &count);
    if (result == CL_PLATFORM_NOT_FOUND_KHR) {
        return GPU_OK;
    }
    PASS_ON(opencl_check("clGetPlatformIDs", result, error));
    for (cl_uint i = 0; i < smaller(count, MOST_LISTED); i++) {
        /* A driver that is installed without its hardware must not hide the others. */
        (void)search_platform(wanted, i, platforms[i], error);
    }
    return GPU_OK;
}

gpu_status opencl_choose(const char *platform, const char *device, opencl_choice *choice,
                         gpu_error *error) {
    /* PoCL 3 shows a second thread no devices while the first is still setting them up. */
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    search wanted = {.platform = platform, .device = device};
    pthread_mutex_lock(&one_at_a_time);
    const gpu_status status = search_all(&wanted, error);
    pthread_mutex_unlock(&one_at_a_time);
    PASS_ON(status);

    if (!wanted.seen[0]) {
        return gpu_unavailable(error,
                               "install your GPU's OpenCL driver, or pocl-opencl-icd for the CPU",
                               "there is no OpenCL device");
    }
    if (!wanted.best.device) {
        return gpu_unavailable(error, "choose one of those, by number or by a part of its name",
                               "no OpenCL device matches; there are: %s", wanted.seen);
    }
    *choice = wanted.best;
    return GPU_OK;
}
