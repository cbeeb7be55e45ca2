/* Schedules a warp's lanes, each of which has a program counter of its own.
 *
 * The lanes farthest from the kernel's end run first. A point that every path from a branch must
 * pass is nearer the end than anything on the way, so lanes wait there and reconverge. Lanes that
 * keep polling memory step aside, which gives the forward progress of independent scheduling. */
#include <inttypes.h>

#include "gpu/sim/execute.h"

enum { POLLS_BEFORE_YIELDING = 64 };

struct group {
    uint32_t pc, lanes;
    /* The greatest distance from the end among the runnable lanes outside the group. */
    uint32_t other_distance;
};

INLINED void park(struct warp *warp, uint32_t lanes, uint32_t pc) {
    for (uint32_t lane = 0; lane < LANES; lane++) {
        warp->pc[lane] = lanes >> lane & 1 ? pc : warp->pc[lane];
    }
}

INLINED struct group choose_group(const struct program *program, const struct warp *warp,
                                  uint32_t runnable) {
    struct group best = {0};
    for (uint32_t farthest = 0; runnable;) {
        uint32_t pc = warp->pc[first_lane(runnable)], distance = program->code[pc].distance;
        uint32_t lanes = 0;
        for (uint32_t lane = 0; lane < LANES; lane++) {
            lanes |= (uint32_t)(warp->pc[lane] == pc) << lane;
        }
        if (distance > farthest) {
            best = (struct group){pc, lanes & runnable, farthest};
            farthest = distance;
        } else if (distance > best.other_distance) {
            best.other_distance = distance;
        }
        runnable &= ~lanes;
    }
    return best;
}

static void jump_indirectly(struct block *block, struct warp *warp,
                            const struct instruction *instruction, uint32_t lanes, uint32_t group) {
    bool diverges = false;
    FOR_LANES_IN(lane, lanes) {
        uint32_t index = warp->rows[instruction->in[0]][lane];
        if (index >= instruction->offset) {
            block_fail(block, warp, lane, instruction->line, SIM_BAD_KERNEL,
                       "branch index %u is past the list of targets", index);
        }
        warp->pc[lane] = block->program->jump_table[instruction->target + index];
    }
    FOR_LANES_IN(lane, group) {
        diverges |= warp->pc[lane] != warp->pc[first_lane(group)];
    }
    block->counters->branches++;
    block->counters->divergent_branches += diverges;
}

/* An instruction after which the lanes may go separate ways. The group's lanes are all parked at
 * the next one, and `lanes` are those whose guard is true. */
INLINED void split(struct block *block, struct warp *warp, struct group group, uint32_t lanes) {
    const struct instruction *instruction = &block->program->code[group.pc];
    switch (instruction->opcode) {
    case OP_BRA:
        block->counters->divergent_branches++;
        park(warp, lanes, instruction->target);
        break;
    case OP_BRX:
        jump_indirectly(block, warp, instruction, lanes, group.lanes);
        break;
    case OP_EXIT:
        warp->live &= ~lanes;
        break;
    case OP_TRAP:
        block_fail(block, warp, first_lane(lanes), instruction->line, SIM_BAD_KERNEL,
                   "the kernel executed a trap");
    case OP_BAR:
        park(warp, lanes, group.pc);
        sync_await_block(block, warp, lanes);
        break;
    default:
        park(warp, lanes, group.pc);
        sync_await_lanes(block, warp, lanes);
        break;
    }
}

/* Gives false, having done nothing, for an instruction that needs `split`. */
INLINED bool step_together(struct block *block, struct warp *warp, uint32_t pc, uint32_t lanes) {
    const struct instruction *instruction = &block->program->code[pc];
    enum opcode opcode = instruction->opcode;
    if (opcode <= LAST_LANE_OPCODE) {
        quick_run(block->program, pc, instruction->run, warp->rows, lanes, lanes != warp->live);
    } else if (opcode <= OP_ATOM) {
        warp->polls += (instruction->flags & POLLS) != 0;
        access_memory(block, warp, instruction, lanes);
    } else if (opcode <= OP_WARP_SYNC) {
        return sync_lanes_now(block, warp, instruction, lanes);
    } else if (opcode == OP_ACTIVEMASK) {
        FOR_LANES_IN(lane, lanes) {
            write_output(instruction, warp->rows, 0, lane, lanes);
        }
    } else {
        return false;
    }
    return true;
}

INLINED void run_group(struct block *block, struct warp *warp, struct group group) {
    const struct instruction *code = block->program->code;
    uint32_t threads = (uint32_t)__builtin_popcount(group.lanes);
    do {
        const struct instruction *instruction = &code[group.pc];
        uint32_t lanes = group.lanes, next = group.pc + instruction->run;
        block->tallies[group.pc].warps++;
        block->tallies[group.pc].threads += threads;
        warp->executed += instruction->run;
        if (warp->executed > block->instruction_limit) {
            block_fail(block, warp, first_lane(lanes), instruction->line, SIM_RUNAWAY,
                       "runaway: the warp has executed more than %" PRIu64 " instructions",
                       block->instruction_limit);
        }
        if (instruction->guard) {
            uint32_t inversion = instruction->flags & NEGATED_GUARD ? ALL_LANES : 0;
            lanes &= lanes_where(warp->rows[instruction->guard]) ^ inversion;
        }
        block->counters->branches += instruction->opcode == OP_BRA;
        if (instruction->opcode == OP_BRA && lanes == group.lanes) {
            next = instruction->target;
        } else if (lanes && !step_together(block, warp, group.pc, lanes)) {
            park(warp, group.lanes, next);
            split(block, warp, group, lanes);
            return;
        }
        if (next <= group.pc && warp->polls >= POLLS_BEFORE_YIELDING) {
            warp->polls = 0;
            warp->yielded |= group.lanes;
            group.other_distance = UINT32_MAX;
        }
        group.pc = next;
    } while (code[group.pc].distance > group.other_distance || !(code[group.pc].flags & LEADER));
    park(warp, group.lanes, group.pc);
}

VECTORISED static bool run_groups(struct block *block, struct warp *warp) {
    warp->yielded = 0;
    for (bool progressed = false;; progressed = true) {
        uint32_t runnable =
            warp->live & ~(warp->awaiting_lanes | warp->awaiting_block | warp->yielded);
        if (!runnable) {
            return progressed;
        }
        run_group(block, warp, choose_group(block->program, warp, runnable));
    }
}

bool warp_run(struct block *block, struct warp *warp) {
    return run_groups(block, warp);
}
