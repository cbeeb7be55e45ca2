#include "gpu/opencl/api.h"

#include <stdbool.h>

static const char *name_of(cl_int result) {
#define NAMED(code)                                                                                \
    case code:                                                                                     \
        return #code
    switch (result) {
        NAMED(CL_DEVICE_NOT_AVAILABLE);
        NAMED(CL_COMPILER_NOT_AVAILABLE);
        NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE);
        NAMED(CL_OUT_OF_RESOURCES);
        NAMED(CL_OUT_OF_HOST_MEMORY);
        NAMED(CL_PROFILING_INFO_NOT_AVAILABLE);
        NAMED(CL_BUILD_PROGRAM_FAILURE);
        NAMED(CL_MAP_FAILURE);
        NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        NAMED(CL_INVALID_VALUE);
        NAMED(CL_INVALID_COMMAND_QUEUE);
        NAMED(CL_INVALID_BUILD_OPTIONS);
        NAMED(CL_INVALID_WORK_GROUP_SIZE);
        NAMED(CL_INVALID_WORK_ITEM_SIZE);
        NAMED(CL_INVALID_BUFFER_SIZE);
    default:
        return "an error that CL/cl.h names";
    }
#undef NAMED
}

gpu_status opencl_check(const char *call, cl_int result, gpu_error *error) {
    if (result == CL_SUCCESS) {
        return GPU_OK;
    }
    const bool lacks_memory =
        result == CL_MEM_OBJECT_ALLOCATION_FAILURE || result == CL_OUT_OF_HOST_MEMORY;
    return gpu_fail(error, lacks_memory ? GPU_NO_MEMORY : GPU_FAILED, "%s failed with %s (%d)",
                    call, name_of(result), result);
}
