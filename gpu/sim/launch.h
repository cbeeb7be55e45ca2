/* Runs a kernel over a grid. */
#ifndef GPU_SIM_LAUNCH_H
#define GPU_SIM_LAUNCH_H

#include "gpu/sim/memory.h"
#include "gpu/sim/program.h"

struct launch {
    const struct program *program;
    uint32_t grid[3], block[3], dynamic_shared;
    uint8_t *parameters;
};

/* The launch must be within the device's limits. Gives false and fills `fault` if the kernel does
 * something wrong. */
bool launch_run(const struct launch *launch, const struct memory *memory,
                uint64_t instruction_limit, ptxsim_counters *counters, struct sim_fault *fault);

#endif
