#include "gpu/host/device.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

#define FORMAT_INTO(text, format)                                                                  \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        (void)vsnprintf(text, sizeof(text), format, arguments);                                    \
        va_end(arguments);                                                                         \
    } while (0)

gpu_status gpu_fail(gpu_error *error, gpu_status status, const char *format, ...) {
    FORMAT_INTO(error->message, format);
    error->fix = NULL;
    return status;
}

gpu_status gpu_unavailable(gpu_error *error, const char *fix, const char *format, ...) {
    FORMAT_INTO(error->message, format);
    error->fix = fix;
    return GPU_UNAVAILABLE;
}

void gpu_add_fact(gpu_device *device, const char *name, const char *format, ...) {
    assert(device->fact_count < GPU_MAX_FACTS);
    gpu_fact *fact = &device->facts[device->fact_count++];
    fact->name = name;
    FORMAT_INTO(fact->value, format);
}
