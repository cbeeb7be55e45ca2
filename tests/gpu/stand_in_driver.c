/* The simulator under the names of libcuda.so.1, so that `cuda` itself can be tested. It takes a
 * cubin's word for what it is, and runs the PTX instead. The environment sets it up:
 *
 *     STAND_IN_VERSION       of the driver, as cuDriverGetVersion gives it
 *     STAND_IN_ARCHITECTURE  such as 86
 *     STAND_IN_NO_CUBINS     if 1, they are refused
 *     STAND_IN_MEMORY        bytes that are free
 *     STAND_IN_FAIL          the number of a call that fails, counted from 1
 *     STAND_IN_TRACE         a file that gets a line for each call: its name and three arguments */
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/cuda/device.h"
#include "gpu/sim/ptxsim.h"

typedef uintptr_t word;

static ptxsim *sim;

static long setting(const char *name, long fallback) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : fallback;
}

static void trace(const char *name, word a, word b, word c) {
    const char *path = getenv("STAND_IN_TRACE");
    FILE *file = path ? fopen(path, "a") : NULL;
    if (file) {
        (void)fprintf(file, "%s %zu %zu %zu\n", name, a, b, c);
        (void)fclose(file);
    }
}

/* NOLINTBEGIN(performance-no-int-to-ptr): every argument arrives as a word */

static CUresult load_module(CUmodule *module, const void *image) {
    if (memcmp(image, ELFMAG, SELFMAG) != 0) {
        return ptxsim_driver()->cuModuleLoadData(module, image);
    }
    const Elf64_Ehdr *header = image;
    const long built = header->e_flags >> (header->e_ident[EI_ABIVERSION] < 8 ? 0 : 8) & 255;
    const long present = setting("STAND_IN_ARCHITECTURE", 90);
    if (header->e_machine != EM_CUDA || built / 10 != present / 10 || built > present ||
        setting("STAND_IN_NO_CUBINS", 0)) {
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    }
    return ptxsim_driver()->cuModuleLoadData(module, cuda_ptx);
}

static bool answer(word pointer, long value, CUresult *result) {
    *(int *)pointer = (int)value;
    *result = CUDA_SUCCESS;
    return true;
}

/* Whether the call has been dealt with here. */
static bool intercept(const char *name, word a, word b, word c, CUresult *result) {
    static long calls;
    if (strncmp(name, "cuGetError", strlen("cuGetError")) == 0) {
        return false;
    }
    trace(name, a, b, c);
    if (++calls == setting("STAND_IN_FAIL", 0)) {
        *result = CUDA_ERROR_UNKNOWN;
        return true;
    }
    if (!sim) {
        sim = ptxsim_create(&(ptxsim_options){.memory_bytes = setting("STAND_IN_MEMORY", 0)});
    }
    if (strcmp(name, "cuDriverGetVersion") == 0) {
        return answer(a, setting("STAND_IN_VERSION", CUDA_VERSION), result);
    }
    if (strcmp(name, "cuDeviceGetCount") == 0) {
        return answer(a, 1, result);
    }
    if (strncmp(name, "cuDeviceTotalMem", strlen("cuDeviceTotalMem")) == 0) {
        *(size_t *)a = (size_t)4 << 30;
        *result = CUDA_SUCCESS;
        return true;
    }
    if (strcmp(name, "cuDeviceGetAttribute") == 0) {
        const long architecture = setting("STAND_IN_ARCHITECTURE", 90);
        switch ((int)b) {
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
            return answer(a, architecture / 10, result);
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
            return answer(a, architecture % 10, result);
        default:
            return answer(a, 2, result); /* multiprocessors */
        }
    }
    if (strcmp(name, "cuModuleLoadData") == 0) {
        *result = load_module((CUmodule *)a, (const void *)b);
        return true;
    }
    if (strncmp(name, "cuDevicePrimaryCtxRelease", strlen("cuDevicePrimaryCtxRelease")) == 0) {
        trace("left", ptxsim_live_objects(sim), 0, 0);
    }
    return false;
}

/* NOLINTEND(performance-no-int-to-ptr) */

/* Every argument of these calls is an integer or a pointer, and there are at most eleven. */
#define WORDS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k
#define SYMBOL(name) #name
#define FORWARD(name)                                                                              \
    __attribute__((visibility("default"))) CUresult forward_##name(WORDS) __asm__(SYMBOL(name));   \
    CUresult forward_##name(WORDS) {                                                               \
        CUresult result;                                                                           \
        if (intercept(SYMBOL(name), a, b, c, &result)) {                                           \
            return result;                                                                         \
        }                                                                                          \
        return ((CUresult (*)(WORDS))(void (*)(void))ptxsim_driver()->name)(a, b, c, d, e, f, g,   \
                                                                            h, i, j, k);           \
    }
CUDA_DRIVER_CALLS(FORWARD)
