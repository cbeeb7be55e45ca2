#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "gpu/cuda/device.h"

#define UPDATE_OR_REBUILD                                                                          \
    "update the driver, or build with the machine's own toolkit: make "                            \
    "NVCC=/usr/local/cuda/bin/nvcc"

/* Expands the name first, to the version that cuda.h means by it. */
#define SYMBOL_NAME(name) #name

static bool find(void *library, const char *name, void *member) {
    void *function = dlsym(library, name);
    memcpy(member, &function, sizeof function);
    return function != NULL;
}

/* A driver runs the cubins of any toolkit with its own major version or an earlier one. */
static gpu_status check_version(void *library, gpu_error *error) {
    __typeof__(cuDriverGetVersion) *get_version;
    int version = 0;
    if (!find(library, "cuDriverGetVersion", &get_version) ||
        get_version(&version) != CUDA_SUCCESS) {
        return gpu_unavailable(error, "install NVIDIA's driver",
                               "libcuda.so.1 does not tell its version; it may be a stub");
    }
    if (version / 1000 < CUDA_VERSION / 1000) {
        return gpu_unavailable(
            error, UPDATE_OR_REBUILD,
            "the driver is for CUDA %d.%d, and the kernels were built with %d.%d", version / 1000,
            version % 1000 / 10, CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
    }
    return GPU_OK;
}

/* cuda.h 12.8 gave cuEventElapsedTime a second version with the same signature, which the earlier
 * drivers of CUDA 12 lack. */
static gpu_status find_calls(void *library, cuda_driver *driver, gpu_error *error) {
#define ENTRY(name) {SYMBOL_NAME(name), &driver->name},
    const struct {
        const char *name;
        void *member;
    } calls[] = {CUDA_DRIVER_CALLS(ENTRY)};
#undef ENTRY
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        const bool has_older = calls[i].member == &driver->cuEventElapsedTime;
        if (!find(library, calls[i].name, calls[i].member) &&
            !(has_older && find(library, "cuEventElapsedTime", calls[i].member))) {
            return gpu_unavailable(error, UPDATE_OR_REBUILD, "the driver has no %s", calls[i].name);
        }
    }
    return GPU_OK;
}

gpu_status cuda_load_driver(cuda_driver *driver, gpu_error *error) {
    /* The driver starts threads of its own, so it is never unloaded. */
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library) {
        return gpu_unavailable(error,
                               "use a machine with an NVIDIA GPU and its driver; cuda-sim runs the "
                               "same kernels without one",
                               "there is no NVIDIA driver (%s)", dlerror());
    }
    const gpu_status status = check_version(library, error);
    return status != GPU_OK ? status : find_calls(library, driver, error);
}
