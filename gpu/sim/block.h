/* The state of the one block that runs at a time. launch.c sets it up, warp.c schedules its lanes,
 * sync.c makes them meet, and access.c reaches memory for them. */
#ifndef GPU_SIM_BLOCK_H
#define GPU_SIM_BLOCK_H

#include "gpu/sim/launch.h"
#include "gpu/sim/quick.h"
#include "gpu/sim/races.h"
#include "gpu/sim/scalar.h"

/* Each member named for a state is a set of lanes. */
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

SIM_PRINTF(6)
_Noreturn void block_fail(const struct block *block, const struct warp *warp, uint32_t lane,
                          uint32_t line, enum sim_failure failure, const char *format, ...);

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
