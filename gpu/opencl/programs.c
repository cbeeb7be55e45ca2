#include "gpu/opencl/programs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/host/arithmetic.h"

/* The files of gpu/kernels/, embedded by the build. */
extern const char source_portable_h[], source_layout_h[], source_jobs_cl[], source_aes_cl[],
    source_gf128_h[], source_ghash_cl[], source_sha_h[], source_sha_cl[], source_modulus_cl[],
    source_serial_cl[], source_team_cl[], source_spread_cl[], source_sslshader_cl[];

enum { MOST_FILES = 6 };

typedef struct recipe {
    /* The program has the kernels that follow the previous recipe's, up to this one. */
    gpu_kernel last_kernel;
    const char *files[MOST_FILES];
} recipe;

#define COMMON source_portable_h, source_layout_h, source_jobs_cl
static const recipe recipes[OPENCL_PROGRAMS] = {
    {GPU_AES_CBC_ENCRYPT, {COMMON, source_aes_cl}},
    {GPU_GHASH, {COMMON, source_gf128_h, source_ghash_cl}},
    {GPU_SHA256, {COMMON, source_sha_h, source_sha_cl}},
    {GPU_POWER_SERIAL, {COMMON, source_modulus_cl, source_serial_cl}},
    {GPU_POWER_SPREAD, {COMMON, source_modulus_cl, source_team_cl, source_spread_cl}},
    {GPU_POWER_SSLSHADER, {COMMON, source_modulus_cl, source_sslshader_cl}},
};

/* The log is given from its first error on, since the message has room for only so much. */
static gpu_status explain_build(const opencl_programs *programs, cl_program program,
                                gpu_kernel kernel, gpu_error *error) {
    size_t size = 0;
    TRY(clGetProgramBuildInfo, program, programs->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(1, size + 1);
    const bool has_log =
        log && clGetProgramBuildInfo(program, programs->device, CL_PROGRAM_BUILD_LOG, size, log,
                                     NULL) == CL_SUCCESS;
    const char *from = has_log ? log : "its log cannot be read";
    const char *first_error = strstr(from, "error");
    const char *line_end = first_error ? memrchr(from, '\n', (size_t)(first_error - from)) : NULL;
    gpu_fail(error, GPU_FAILED, "the OpenCL compiler refused %s: %s", gpu_kernel_name(kernel),
             line_end ? line_end + 1 : from);
    free(log);
    return GPU_FAILED;
}

static gpu_status build(opencl_programs *programs, size_t index, gpu_kernel kernel,
                        gpu_error *error) {
    const char *files[MOST_FILES];
    cl_uint count = 0;
    for (; count < MOST_FILES && recipes[index].files[count]; count++) {
        files[count] = recipes[index].files[count];
    }
    char options[128];
    (void)snprintf(options, sizeof options, "-cl-std=CL1.2 -w -DAES_COPIES=%u -DCPU_LAYOUT=%d",
                   programs->aes_copies, programs->cpu_layout);
    cl_program program;
    TRY_MAKE(program, clCreateProgramWithSource, programs->context, count, files, NULL);
    const cl_int result = clBuildProgram(program, 1, &programs->device, options, NULL, NULL);
    if (result == CL_SUCCESS) {
        programs->built[index] = program;
        return GPU_OK;
    }
    const gpu_status status = result == CL_BUILD_PROGRAM_FAILURE
                                  ? explain_build(programs, program, kernel, error)
                                  : opencl_check("clBuildProgram", result, error);
    (void)clReleaseProgram(program);
    return status;
}

gpu_status opencl_prepare_kernel(opencl_programs *programs, gpu_kernel kernel, gpu_error *error) {
    opencl_kernel *made = &programs->kernels[kernel];
    if (made->max_threads) {
        return GPU_OK;
    }
    size_t index = 0;
    while (index + 1 < OPENCL_PROGRAMS && kernel > recipes[index].last_kernel) {
        index++;
    }
    if (!programs->built[index]) {
        PASS_ON(build(programs, index, kernel, error));
    }
    if (!made->handle) {
        TRY_MAKE(made->handle, clCreateKernel, programs->built[index], gpu_kernel_name(kernel));
    }
    size_t threads;
    TRY(clGetKernelWorkGroupInfo, made->handle, programs->device, CL_KERNEL_WORK_GROUP_SIZE,
        sizeof threads, &threads, NULL);
    made->max_threads = (uint32_t)smaller(threads, programs->max_threads);
    return GPU_OK;
}

void opencl_release_programs(opencl_programs *programs) {
    for (size_t i = 0; i < GPU_KERNELS; i++) {
        if (programs->kernels[i].handle) {
            (void)clReleaseKernel(programs->kernels[i].handle);
        }
    }
    for (size_t i = 0; i < OPENCL_PROGRAMS; i++) {
        if (programs->built[i]) {
            (void)clReleaseProgram(programs->built[i]);
        }
    }
}
