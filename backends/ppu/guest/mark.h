/* The linker's --wrap sends each call of NAME to WRAPPER(NAME), which reaches it as REAL(NAME). */
#ifndef BACKENDS_PPU_GUEST_MARK_H
#define BACKENDS_PPU_GUEST_MARK_H

#include <unistd.h>

#include "backends/ppu/counter.h"

#define WRAPPER(name) __wrap_##name
#define REAL(name) __real_##name
#define DECLARE_WRAPPER(name) __typeof__(name) WRAPPER(name), REAL(name)

static inline void mark(long change, uint64_t spu_cycles) {
    (void)syscall(MARKER_SYSCALL, change, spu_cycles);
}

#endif
