/* How the decoder and the interpreter give up from any depth. */
#ifndef GPU_SIM_FAULT_H
#define GPU_SIM_FAULT_H

#include <setjmp.h>
#include <stddef.h>

enum sim_failure {
    SIM_OK,
    SIM_NO_MEMORY,
    SIM_BAD_PTX,
    SIM_NOT_FOUND,
    SIM_BAD_ADDRESS,
    SIM_MISALIGNED,
    SIM_RUNAWAY,
    SIM_BAD_KERNEL, /* what a GPU would get wrong in silence, or hang on */
};

enum { SIM_FAULT_TEXT = 512 };

/* Whoever calls setjmp owns everything that is allocated until the jump. */
struct sim_fault {
    jmp_buf escape;
    enum sim_failure failure;
    char text[SIM_FAULT_TEXT];
};

#define SIM_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

SIM_PRINTF(3)
_Noreturn void sim_fail(struct sim_fault *fault, enum sim_failure failure, const char *format, ...);

/* Zeroed memory, or a jump. */
void *sim_allocate(struct sim_fault *fault, size_t count, size_t size);

/* Makes room for one more item in an array that starts as NULL and only grows this way. */
void *sim_grow(struct sim_fault *fault, void *items, size_t count, size_t size);
#define SIM_APPEND(fault, items, count)                                                            \
    ((items) = sim_grow(fault, items, count, sizeof *(items)), &(items)[(count)++])

#endif
