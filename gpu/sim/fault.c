#include "gpu/sim/fault.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void sim_fail(struct sim_fault *fault, enum sim_failure failure, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->text, sizeof fault->text, format, arguments);
    va_end(arguments);
    fault->failure = failure;
    longjmp(fault->escape, 1);
}

void *sim_allocate(struct sim_fault *fault, size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory) {
        sim_fail(fault, SIM_NO_MEMORY, "the simulator ran out of host memory");
    }
    return memory;
}

void *sim_grow(struct sim_fault *fault, void *items, size_t count, size_t size) {
    if (count & (count - 1)) {
        return items; /* the capacity is the next power of two */
    }
    void *grown = realloc(items, (count ? 2 * count : 1) * size);
    if (!grown) {
        sim_fail(fault, SIM_NO_MEMORY, "the simulator ran out of host memory");
    }
    return grown;
}
