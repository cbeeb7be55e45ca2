#include "gpu/sim/block.h"

#include <stdarg.h>
#include <stdio.h>

void block_fail(const struct block *block, const struct warp *warp, uint32_t lane, uint32_t line,
                enum sim_failure failure, const char *format, ...) {
    char reason[SIM_FAULT_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    sim_fail(block->fault, failure, "%.120s, PTX line %u, block (%u,%u,%u), thread %u: %s",
             block->program->name, line, block->position[0], block->position[1], block->position[2],
             warp->index * LANES + lane, reason);
}
