/* The state of the one block of threads that runs at a time. */
#ifndef GPU_SIM_BLOCK_H
#define GPU_SIM_BLOCK_H

#include "gpu/sim/memory.h"
#include "gpu/sim/quick.h"
#include "gpu/sim/races.h"
#include "gpu/sim/scalar.h"

struct launch {
    const struct program *program;
    uint32_t grid[3], block[3], dynamic_shared;
    uint8_t *parameters;
};

/* The members from `existing` to `yielded` are sets of lanes, with a bit for each. */
struct warp {
    row *rows;
    uint32_t pc[LANES]; /* stale for the lanes that are running */
    uint32_t index;
    uint32_t existing, live;
    uint32_t awaiting_lanes, awaiting_block, yielded;
    uint32_t polls;
    uint64_t executed;
};

struct barrier {
    uint32_t threads;          /* 0 for the whole block */
    uint32_t arrived, waiting; /* sets of warps */
    uint32_t voters, votes;
    uint64_t known[MAX_WARPS];
};

/* How often a run of instructions was executed. */
struct tally {
    uint64_t warps, threads;
};

/* In `shared.written`, for bytes that belong to no variable. */
enum { UNOWNED = 2 };

struct block {
    const struct launch *launch;
    const struct program *program;
    const struct memory *memory;
    ptxsim_counters *counters;
    struct sim_fault *fault;
    uint64_t instruction_limit;
    uint32_t position[3], warp_count;
    struct warp warps[MAX_WARPS];
    struct barrier barriers[BARRIERS];
    struct tally *tallies;
    struct region shared, local;
    uint32_t local_stride;
    bool shared_is_stable; /* nothing stores to it before the next barrier, so nothing can race */
    struct extent table;   /* a stretch of shared memory that is known to be all written */
    uint32_t loads_outside_table;
    struct races races;
};

/* Like sim_fail, and names the kernel, the PTX line, the block and the thread. */
SIM_PRINTF(6)
_Noreturn void block_fail(const struct block *block, const struct warp *warp, uint32_t lane,
                          uint32_t line, enum sim_failure failure, const char *format, ...);

#endif
