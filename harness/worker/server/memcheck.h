/* Requests to Valgrind's Memcheck, which do nothing elsewhere. They are written out, as
 * cb_declassify is, so that a worker that was built without Valgrind can still run under it. */
#ifndef HARNESS_WORKER_SERVER_MEMCHECK_H
#define HARNESS_WORKER_SERVER_MEMCHECK_H

#include <stddef.h>
#include <stdint.h>

enum memcheck_request {
    MEMCHECK_IS_RUNNING = 0x1001,
    MEMCHECK_COUNT_ERRORS = 0x1201,
    MEMCHECK_MAKE_UNDEFINED = 0x4d430001, /* address, length */
    MEMCHECK_GET_UNDEFINED = 0x4d430008   /* address, where to put its undefined bits, length */
};

static inline uint64_t memcheck(enum memcheck_request which, const void *address, uintptr_t second,
                                uintptr_t third) {
    const uint64_t request[6] = {which, (uintptr_t)address, second, third, 0, 0};
    uint64_t answer = 0;
#if defined(__x86_64__)
    __asm__ __volatile__("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi;"
                         "xchgq %%rbx, %%rbx"
                         : "+d"(answer)
                         : "a"(request)
                         : "cc", "memory");
#elif defined(__aarch64__)
    __asm__ __volatile__("mov x3, %0; mov x4, %1; ror x12, x12, #3; ror x12, x12, #13;"
                         "ror x12, x12, #51; ror x12, x12, #61; orr x10, x10, x10; mov %0, x3"
                         : "+r"(answer)
                         : "r"(request)
                         : "x3", "x4", "cc", "memory");
#else
    (void)request;
#endif
    return answer;
}

#endif
