#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/sim/execute.h"

static void fill_row(uint32_t *words, uint32_t value) {
    for (size_t lane = 0; lane < LANES; lane++) {
        words[lane] = value;
    }
}

static uint32_t dynamic_shared_start(const struct program *program) {
    enum { ALIGNMENT = 128 };
    return (program->shared_end + SHARED_GAP + ALIGNMENT - 1) & ~(uint32_t)(ALIGNMENT - 1);
}

static void set_up_warp(const struct block *block, struct warp *warp, uint32_t threads) {
    const struct program *program = block->program;
    const uint32_t *extent = block->launch->block;
    row *rows = warp->rows = aligned_alloc(sizeof(row), program->rows * sizeof(row));
    if (!rows) {
        sim_fail(block->fault, SIM_NO_MEMORY, "the simulator ran out of host memory");
    }
    memset(rows, 0, FIXED_ROWS * sizeof(row));
    /* As a predicate, a register that was never written must still be all ones or all zeros. */
    memset(rows + FIXED_ROWS, 0xff, (program->rows - FIXED_ROWS) * sizeof(row));
    for (size_t i = 0; i < program->constant_count; i++) {
        const struct constant *constant = &program->constants[i];
        fill_row(rows[constant->row], (uint32_t)constant->value);
        fill_row(rows[constant->row + 1], (uint32_t)(constant->value >> 32));
    }
    fill_row(rows[ROW_DYNAMIC_SHARED], dynamic_shared_start(program));
    fill_row(rows[ROW_DYNAMIC_SHARED_SIZE], block->launch->dynamic_shared);
    fill_row(rows[ROW_WARPID], warp->index);
    for (size_t axis = 0; axis < 3; axis++) {
        fill_row(rows[ROW_NTID + axis], extent[axis]);
        fill_row(rows[ROW_NCTAID + axis], block->launch->grid[axis]);
    }
    for (uint32_t lane = 0; lane < LANES; lane++) {
        uint32_t thread = warp->index * LANES + lane, bit = 1U << lane;
        warp->existing |= thread < threads ? bit : 0;
        rows[ROW_TID][lane] = thread % extent[0];
        rows[ROW_TID + 1][lane] = thread / extent[0] % extent[1];
        rows[ROW_TID + 2][lane] = thread / extent[0] / extent[1];
        rows[ROW_LANEID][lane] = lane;
        rows[ROW_LANEMASK_EQ][lane] = bit;
        rows[ROW_LANEMASK_LT][lane] = bit - 1;
        rows[ROW_LANEMASK_LE][lane] = bit | (bit - 1);
        rows[ROW_LANEMASK_GT][lane] = ~(bit | (bit - 1));
        rows[ROW_LANEMASK_GE][lane] = ~(bit - 1);
    }
}

static void set_up_region(struct sim_fault *fault, struct region *region, size_t size) {
    region->size = size;
    region->data = sim_allocate(fault, 2, size);
    region->written = region->data + size;
}

static void set_up(struct block *block) {
    const struct launch *launch = block->launch;
    const struct program *program = block->program;
    uint32_t threads = launch->block[0] * launch->block[1] * launch->block[2];
    block->warp_count = (threads + LANES - 1) / LANES;
    block->tallies = sim_allocate(block->fault, program->length, sizeof *block->tallies);
    block->local_stride = (program->local_bytes + 15) & ~15U;
    set_up_region(block->fault, &block->local, (size_t)threads * block->local_stride);
    set_up_region(block->fault, &block->shared,
                  dynamic_shared_start(program) + launch->dynamic_shared);
    block->races.cell_shift = (unsigned)__builtin_ctz(program->shared_store_sizes | 16);
    block->races.cells =
        sim_allocate(block->fault, (block->shared.size >> block->races.cell_shift) + 1,
                     sizeof(struct race_cell));
    for (uint32_t i = 0; i < block->warp_count; i++) {
        block->warps[i].index = i;
        set_up_warp(block, &block->warps[i], threads);
    }
}

static void start_block(struct block *block) {
    const struct program *program = block->program;
    memset(block->local.written, 0, block->local.size);
    memset(block->shared.written, UNOWNED, block->shared.size);
    memset(block->shared.written + dynamic_shared_start(program), 0, block->launch->dynamic_shared);
    for (size_t i = 0; i < program->shared_count; i++) {
        memset(block->shared.written + program->shared[i].offset, 0, program->shared[i].size);
    }
    memset(block->barriers, 0, sizeof block->barriers);
    races_sync_block(&block->races);
    block->shared_is_stable = false;
    block->table = (struct extent){0};
    for (uint32_t i = 0; i < block->warp_count; i++) {
        struct warp *warp = &block->warps[i];
        *warp = (struct warp){
            .rows = warp->rows, .index = i, .existing = warp->existing, .live = warp->existing};
        for (size_t axis = 0; axis < 3; axis++) {
            fill_row(warp->rows[ROW_CTAID + axis], block->position[axis]);
        }
    }
}

static void run_block(struct block *block) {
    start_block(block);
    for (uint32_t live = 1; live;) {
        bool progressed = false;
        live = 0;
        for (uint32_t i = 0; i < block->warp_count; i++) {
            progressed |= warp_run(block, &block->warps[i]);
            live |= block->warps[i].live;
        }
        if (live && !progressed) {
            sync_report_deadlock(block);
        }
    }
}

static void add_up_tallies(const struct block *block) {
    ptxsim_counters *counters = block->counters;
    struct tally tally = {0};
    for (size_t i = 0; i < block->program->length; i++) {
        const struct instruction *instruction = &block->program->code[i];
        tally = instruction->run ? block->tallies[i] : tally;
        counters->warp_instructions += tally.warps;
        counters->thread_instructions += tally.threads;
        counters->warp_instructions_by_class[instruction->class] += tally.warps;
        counters->thread_instructions_by_class[instruction->class] += tally.threads;
    }
    counters->launches++;
}

static void run_grid(struct block *block) {
    const uint32_t *grid = block->launch->grid;
    uint32_t *at = block->position;
    set_up(block);
    for (at[2] = 0; at[2] < grid[2]; at[2]++) {
        for (at[1] = 0; at[1] < grid[1]; at[1]++) {
            for (at[0] = 0; at[0] < grid[0]; at[0]++) {
                run_block(block);
            }
        }
    }
    add_up_tallies(block);
}

static bool try_grid(struct block *block) {
    if (setjmp(block->fault->escape)) {
        return false;
    }
    run_grid(block);
    return true;
}

bool launch_run(const struct launch *launch, const struct memory *memory,
                uint64_t instruction_limit, ptxsim_counters *counters, struct sim_fault *fault) {
    struct block *block = calloc(1, sizeof *block);
    if (!block) {
        fault->failure = SIM_NO_MEMORY;
        snprintf(fault->text, sizeof fault->text, "the simulator ran out of host memory");
        return false;
    }
    block->launch = launch;
    block->program = launch->program;
    block->memory = memory;
    block->counters = counters;
    block->fault = fault;
    block->instruction_limit = instruction_limit;
    bool finished = try_grid(block);
    for (size_t i = 0; i < MAX_WARPS; i++) {
        free(block->warps[i].rows);
    }
    free(block->tallies);
    free(block->local.data);
    free(block->shared.data);
    free(block->races.cells);
    free(block);
    return finished;
}
