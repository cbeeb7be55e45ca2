/* OpenCL 1.2, and what its return codes mean. */
#ifndef GPU_OPENCL_API_H
#define GPU_OPENCL_API_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "gpu/host/error.h"

/* GPU_OK for CL_SUCCESS. Otherwise describes the failure of `call`. */
gpu_status opencl_check(const char *call, cl_int result, gpu_error *error);

/* Each returns from the function if the call fails. The second is for calls that make an object,
 * and adds their last argument. */
#define TRY(call, ...) PASS_ON(opencl_check(#call, call(__VA_ARGS__), error))
#define TRY_MAKE(object, call, ...)                                                                \
    do {                                                                                           \
        cl_int outcome;                                                                            \
        (object) = call(__VA_ARGS__, &outcome);                                                    \
        PASS_ON(opencl_check(#call, outcome, error));                                              \
    } while (0)

#endif
