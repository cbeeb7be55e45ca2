/* The instructions at which lanes wait for each other: shuffles, votes, reductions and barriers. */
#include <string.h>

#include "gpu/sim/execute.h"

static const struct instruction *instruction_at(const struct block *block, const struct warp *warp,
                                                uint32_t lane) {
    return &block->program->code[warp->pc[lane]];
}

INLINED uint32_t lanes_equal_to(const uint32_t *values, uint32_t value) {
    uint32_t lanes = 0;
    for (uint32_t lane = 0; lane < LANES; lane++) {
        lanes |= (uint32_t)(values[lane] == value) << lane;
    }
    return lanes;
}

/* The complete lanes of `present`: those whose member mask names only lanes that are present and
 * that gave the same mask. */
INLINED uint32_t complete_lanes(const struct block *block, const struct warp *warp, uint32_t line,
                                const uint32_t *members, uint32_t present) {
    uint32_t complete = 0;
    while (present) {
        uint32_t mask = members[first_lane(present)];
        uint32_t alike = lanes_equal_to(members, mask) & present;
        if (alike & ~mask) {
            block_fail(block, warp, first_lane(alike & ~mask), line, SIM_BAD_KERNEL,
                       "the lane is not in its own member mask 0x%08x", mask);
        }
        complete |= alike == (mask & warp->existing) ? alike : 0;
        present &= ~alike;
    }
    return complete;
}

/* Gives the lanes whose source is outside their mask. */
INLINED uint32_t shuffle_rows(enum mode mode, const struct instruction *instruction, row *rows,
                              uint32_t existing, row *results) {
    const uint32_t *a = rows[instruction->in[0]], *b = rows[instruction->in[1]],
                   *c = rows[instruction->in[2]], *members = rows[instruction->in[MEMBER_MASK]];
    uint32_t strays = 0;
    row sources;
    for (int32_t lane = 0; lane < LANES; lane++) {
        int32_t delta = (int32_t)(b[lane] & 31), segment = (int32_t)(c[lane] >> 8 & 31);
        int32_t bound = (lane & segment) | ((int32_t)(c[lane] & 31) & ~segment);
        int32_t source = mode == MODE_UP     ? lane - delta
                         : mode == MODE_DOWN ? lane + delta
                         : mode == MODE_BFLY ? lane ^ delta
                                             : (lane & segment) | (delta & ~segment);
        bool in_range = mode == MODE_UP ? source >= bound : source <= bound;
        sources[lane] = (uint32_t)(in_range ? source : lane);
        results[1][lane] = -(uint32_t)in_range;
        strays |= (~(members[lane] & existing) >> sources[lane] & 1) << lane;
    }
    for (size_t lane = 0; lane < LANES; lane++) {
        results[0][lane] = a[sources[lane]];
    }
    return strays;
}

INLINED void shuffle(const struct block *block, const struct warp *warp,
                     const struct instruction *instruction, row *rows, uint32_t lanes,
                     row *results) {
    uint32_t existing = warp->existing;
    enum mode mode = instruction->mode;
    uint32_t strays =
        mode == MODE_UP     ? shuffle_rows(MODE_UP, instruction, rows, existing, results)
        : mode == MODE_DOWN ? shuffle_rows(MODE_DOWN, instruction, rows, existing, results)
        : mode == MODE_BFLY ? shuffle_rows(MODE_BFLY, instruction, rows, existing, results)
                            : shuffle_rows(MODE_IDX, instruction, rows, existing, results);
    if (strays & lanes) {
        block_fail(block, warp, first_lane(strays & lanes), instruction->line, SIM_BAD_KERNEL,
                   "the shuffle reads a lane that takes no part in it");
    }
}

INLINED void vote(const struct instruction *instruction, row *rows, uint32_t lanes,
                  uint32_t *result) {
    const uint32_t *members = rows[instruction->in[MEMBER_MASK]];
    enum mode mode = instruction->mode;
    uint32_t ayes = lanes_where(rows[instruction->in[2]]) ^
                    (instruction->flags & NEGATED_INPUT ? ALL_LANES : 0);
    for (size_t lane = 0; lane < LANES; lane++) {
        uint32_t voters = members[lane] & lanes, ballot = ayes & voters;
        uint32_t all = -(uint32_t)(ballot == voters), any = -(uint32_t)(ballot != 0);
        result[lane] = mode == MODE_BALLOT ? ballot
                       : mode == MODE_ALL  ? all
                       : mode == MODE_ANY  ? any
                                           : all | ~any;
    }
}

static void match_or_reduce(const struct instruction *instruction, row *rows, uint32_t lanes,
                            row *results) {
    FOR_LANES_IN(lane, lanes) {
        uint32_t members = rows[instruction->in[MEMBER_MASK]][lane] & lanes, same = 1U << lane;
        uint64_t own = read_input(instruction, rows, 0, lane), total = own;
        for (uint32_t others = members & ~same; others; others &= others - 1) {
            uint64_t value = read_input(instruction, rows, 0, first_lane(others));
            same |= (uint32_t)(value == own) << first_lane(others);
            total = scalar_combine(instruction->mode, instruction->type, total, value, 0);
        }
        results[1][lane] = -(uint32_t)(same == members);
        results[0][lane] = instruction->opcode == OP_REDUX ? (uint32_t)total
                           : instruction->mode == MODE_ANY ? same
                                                           : members & results[1][lane];
    }
}

/* Executes the instruction for `lanes`, which complete_lanes has chosen. */
INLINED void execute(struct block *block, const struct warp *warp,
                     const struct instruction *instruction, row *rows, uint32_t lanes) {
    row results[2];
    if (instruction->opcode == OP_SHFL) {
        shuffle(block, warp, instruction, rows, lanes, results);
    } else if (instruction->opcode == OP_VOTE) {
        vote(instruction, rows, lanes, results[0]);
    } else if (instruction->opcode == OP_WARP_SYNC) {
        for (uint32_t rest = lanes, members; rest; rest &= ~members) {
            members = rows[instruction->in[MEMBER_MASK]][first_lane(rest)];
            races_sync_lanes(&block->races, warp->index, members);
        }
        return;
    } else {
        memset(results, 0, sizeof results);
        match_or_reduce(instruction, rows, lanes, results);
    }
    for (size_t i = 0; i < (instruction->opcode == OP_VOTE ? 1 : 2) && instruction->out[i]; i++) {
        row_merge(rows[instruction->out[i]], results[i], lanes);
    }
}

VECTORISED static uint32_t execute_complete(struct block *block, const struct warp *warp,
                                            const struct instruction *instruction, row *rows,
                                            uint32_t present, bool all_or_none) {
    uint32_t complete =
        complete_lanes(block, warp, instruction->line, rows[instruction->in[MEMBER_MASK]], present);
    if (!complete || (all_or_none && complete != present)) {
        return 0;
    }
    execute(block, warp, instruction, rows, complete);
    return complete;
}

bool sync_lanes_now(struct block *block, struct warp *warp, const struct instruction *instruction,
                    uint32_t lanes) {
    return execute_complete(block, warp, instruction, warp->rows, lanes, true) != 0;
}

/* Lanes may meet at different instructions of one kind, so their operands are first gathered. */
void sync_await_lanes(struct block *block, struct warp *warp, uint32_t lanes) {
    enum { RESULT = 2 * (MEMBER_MASK + 1) };
    row gathered[RESULT + 2] = {{0}};
    struct instruction common = *instruction_at(block, warp, first_lane(lanes));
    uint32_t present = 0;
    warp->awaiting_lanes |= lanes;
    FOR_LANES_IN(lane, warp->awaiting_lanes) {
        const struct instruction *own = instruction_at(block, warp, lane);
        if (own->opcode != common.opcode || own->mode != common.mode ||
            own->type.bits != common.type.bits) {
            continue;
        }
        present |= 1U << lane;
        for (size_t i = 0; i <= MEMBER_MASK; i++) {
            uint64_t value = read_input(own, warp->rows, (unsigned)i, lane);
            value = i == 2 && (own->flags & NEGATED_INPUT) ? ~value : value;
            gathered[2 * i][lane] = (uint32_t)value;
            gathered[2 * i + 1][lane] = (uint32_t)(value >> 32);
        }
    }
    for (uint32_t i = 0; i <= MEMBER_MASK; i++) {
        common.in[i] = 2 * i;
    }
    common.out[0] = RESULT;
    common.out[1] = RESULT + 1;
    common.flags = 0;
    uint32_t released = execute_complete(block, warp, &common, gathered, present, false);
    FOR_LANES_IN(lane, released) {
        const struct instruction *own = instruction_at(block, warp, lane);
        write_output(own, warp->rows, 0, lane, gathered[RESULT][lane]);
        write_output(own, warp->rows, 1, lane, gathered[RESULT + 1][lane]);
        warp->pc[lane]++;
    }
    warp->awaiting_lanes &= ~released;
}

/* Gives whether any lane may store to shared memory before the next barrier. */
static bool pass_barrier(const struct block *block, struct warp *warp,
                         const struct barrier *barrier) {
    unsigned flags = 0;
    FOR_LANES_IN(lane, warp->awaiting_block) {
        const struct instruction *own = instruction_at(block, warp, lane);
        bool holds =
            own->mode == MODE_AND ? barrier->votes == barrier->voters : barrier->votes != 0;
        write_output(own, warp->rows, 0, lane,
                     own->mode == MODE_POPC ? barrier->votes : -(uint32_t)holds);
        flags |= own[1].flags;
        warp->pc[lane]++;
    }
    warp->awaiting_block = 0;
    return flags & MAY_STORE_SHARED;
}

static void release(struct block *block, struct barrier *barrier) {
    bool may_store = false;
    bool is_whole_block = (uint32_t)__builtin_popcount(barrier->waiting) == block->warp_count;
    FOR_LANES_IN(index, barrier->waiting) {
        may_store |= pass_barrier(block, &block->warps[index], barrier);
        if (!is_whole_block) {
            races_depart(&block->races, index, barrier->known);
        }
    }
    if (is_whole_block) {
        races_sync_block(&block->races);
        block->shared_is_stable = !may_store;
    }
    *barrier = (struct barrier){0};
}

/* The barrier that all of a warp's lanes wait at. */
static struct barrier *agreed_barrier(struct block *block, const struct warp *warp) {
    const struct instruction *first = instruction_at(block, warp, 0);
    uint32_t number = warp->rows[first->in[0]][0], threads = warp->rows[first->in[1]][0];
    if (number >= BARRIERS || threads % LANES || (!threads && (first->flags & ARRIVE_ONLY))) {
        block_fail(block, warp, 0, first->line, SIM_BAD_KERNEL,
                   "there is no barrier %u of %u threads", number, threads);
    }
    struct barrier *barrier = &block->barriers[number];
    if (barrier->arrived && (barrier->threads != threads || barrier->arrived >> warp->index & 1)) {
        block_fail(block, warp, 0, first->line, SIM_BAD_KERNEL,
                   "the warp arrives at barrier %u twice, or with another thread count", number);
    }
    barrier->threads = threads;
    FOR_LANES_IN(lane, warp->existing) {
        const struct instruction *own = instruction_at(block, warp, lane);
        if (warp->rows[own->in[0]][lane] != number ||
            (own != first && ((own->flags | first->flags) & ALIGNED))) {
            block_fail(block, warp, lane, own->line, SIM_BAD_KERNEL,
                       "divergent barrier: lane 0 of the warp waits at another, on line %u",
                       first->line);
        }
        barrier->voters++;
        barrier->votes += (warp->rows[own->in[2]][lane] & 1) != !!(own->flags & NEGATED_INPUT);
    }
    return barrier;
}

void sync_await_block(struct block *block, struct warp *warp, uint32_t lanes) {
    warp->awaiting_block |= lanes;
    if (warp->awaiting_block != warp->existing) {
        return;
    }
    struct barrier *barrier = agreed_barrier(block, warp);
    races_arrive(&block->races, warp->index, barrier->known);
    barrier->arrived |= 1U << warp->index;
    if (instruction_at(block, warp, 0)->flags & ARRIVE_ONLY) {
        pass_barrier(block, warp, barrier);
    } else {
        barrier->waiting |= 1U << warp->index;
    }
    uint32_t expected = barrier->threads ? barrier->threads / LANES : block->warp_count;
    if ((uint32_t)__builtin_popcount(barrier->arrived) == expected) {
        release(block, barrier);
    }
}

void sync_report_deadlock(const struct block *block) {
    const struct warp *stuck = block->warps;
    uint32_t exited = 0;
    for (const struct warp *warp = block->warps; warp < block->warps + block->warp_count; warp++) {
        exited += (uint32_t)__builtin_popcount(warp->existing & ~warp->live);
        stuck = stuck->live && (stuck->awaiting_lanes || !warp->awaiting_lanes) ? stuck : warp;
    }
    if (stuck->awaiting_lanes) {
        uint32_t lane = first_lane(stuck->awaiting_lanes);
        const struct instruction *own = instruction_at(block, stuck, lane);
        uint32_t mask = stuck->rows[own->in[MEMBER_MASK]][lane];
        block_fail(block, stuck, lane, own->line, SIM_BAD_KERNEL,
                   "a lane in member mask 0x%08x never reaches this instruction with that mask "
                   "(lanes 0x%08x have exited)",
                   mask, mask & stuck->existing & ~stuck->live);
    }
    uint32_t lane = first_lane(stuck->live);
    block_fail(block, stuck, lane, instruction_at(block, stuck, lane)->line, SIM_BAD_KERNEL,
               "a thread never reaches this barrier (%u of the block have exited)", exited);
}
