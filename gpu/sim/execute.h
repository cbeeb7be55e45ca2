/* Runs a kernel over a grid. launch.c sets up each block, and warp.c schedules the lanes of its
 * warps. warp.c calls access.c to reach memory, and sync.c where lanes must wait for each other. */
#ifndef GPU_SIM_EXECUTE_H
#define GPU_SIM_EXECUTE_H

#include "gpu/sim/block.h"

/* The launch must be within the device's limits. Gives false and fills `fault` if the kernel does
 * something wrong. */
bool launch_run(const struct launch *launch, const struct memory *memory,
                uint64_t instruction_limit, ptxsim_counters *counters, struct sim_fault *fault);

/* Runs until every lane has exited, waits or has yielded. Gives false if none could run. */
bool warp_run(struct block *block, struct warp *warp);

void access_memory(struct block *block, struct warp *warp, const struct instruction *instruction,
                   uint32_t lanes);

/* Executes a shuffle, vote or the like if all the lanes that it names are among `lanes`. */
bool sync_lanes_now(struct block *block, struct warp *warp, const struct instruction *instruction,
                    uint32_t lanes);
/* These make lanes wait at their `pc`, and release those whose wait is over. */
void sync_await_lanes(struct block *block, struct warp *warp, uint32_t lanes);
void sync_await_block(struct block *block, struct warp *warp, uint32_t lanes);
/* For when lanes are left and none can run. */
_Noreturn void sync_report_deadlock(const struct block *block);

#endif
