/* How the hosts fail. */
#ifndef GPU_HOST_ERROR_H
#define GPU_HOST_ERROR_H

typedef enum gpu_status {
    GPU_OK,
    GPU_PENDING,
    GPU_UNAVAILABLE,
    GPU_NO_MEMORY,
    GPU_FAILED
} gpu_status;

typedef struct gpu_error {
    char message[768];
    const char *fix; /* or NULL */
} gpu_error;

/* Both return the status, for `return gpu_fail(...)`. */
__attribute__((format(printf, 3, 4))) gpu_status gpu_fail(gpu_error *error, gpu_status status,
                                                          const char *format, ...);
__attribute__((format(printf, 3, 4))) gpu_status gpu_unavailable(gpu_error *error, const char *fix,
                                                                 const char *format, ...);

/* Returns from the function unless the expression gives GPU_OK. */
#define PASS_ON(expression)                                                                        \
    do {                                                                                           \
        const gpu_status passed = (expression);                                                    \
        if (passed != GPU_OK) {                                                                    \
            return passed;                                                                         \
        }                                                                                          \
    } while (0)

#endif
