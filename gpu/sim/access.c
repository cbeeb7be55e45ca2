/* Loads, stores and atomics: finds their addresses, checks them, and counts their cost. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "gpu/sim/execute.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "device memory is kept in host order");

enum { BANKS = 32, BANK_BYTES = 4, SECTOR_BYTES = 32, LOADS_BETWEEN_SEARCHES = 101 };

struct access {
    struct block *block;
    struct warp *warp;
    const struct instruction *instruction;
    uint32_t size;
    uint64_t address[LANES];
};

static const char *verb(const struct access *access) {
    enum opcode opcode = access->instruction->opcode;
    return opcode == OP_LD ? "load" : opcode == OP_ST ? "store" : "atomic";
}

static _Noreturn void fail(const struct access *access, uint32_t lane, enum sim_failure failure,
                           const char *space, const char *problem) {
    block_fail(access->block, access->warp, lane, access->instruction->line, failure,
               "%u-byte %s %s at 0x%" PRIx64 " %s", access->size, space, verb(access),
               access->address[lane], problem);
}

static void check_alignment(const struct access *access, uint32_t lane, const char *space) {
    if (access->address[lane] & (access->size - 1)) {
        fail(access, lane, SIM_MISALIGNED, space, "is misaligned");
    }
}

INLINED uint64_t load_bytes(const uint8_t *at, unsigned size) {
    uint16_t half;
    uint32_t word;
    uint64_t pair;
    switch (size) {
    case 1:
        return *at;
    case 2:
        memcpy(&half, at, 2);
        return half;
    case 4:
        memcpy(&word, at, 4);
        return word;
    default:
        memcpy(&pair, at, 8);
        return pair;
    }
}

INLINED void store_bytes(uint8_t *at, unsigned size, uint64_t value) {
    if (size == 4) {
        memcpy(at, &value, 4);
    } else if (size == 8) {
        memcpy(at, &value, 8);
    } else {
        at[size - 1] = (uint8_t)(value >> 8);
        at[0] = (uint8_t)value;
    }
}

#define WRITTEN UINT64_C(0x0101010101010101)

/* One lane's access, at a place that is known to be the kernel's. `written` is NULL for parameters.
 */
INLINED void transfer(const struct access *access, uint32_t lane, const char *space, uint8_t *data,
                      uint8_t *written) {
    const struct instruction *instruction = access->instruction;
    row *rows = access->warp->rows;
    unsigned size = instruction->type.bits / 8;
    for (unsigned i = 0; i < instruction->elements; i++) {
        uint8_t *at = data + (size_t)i * size;
        if (instruction->opcode == OP_ST) {
            store_bytes(at, size, read_input(instruction, rows, 1 + i, lane));
            store_bytes(written + (size_t)i * size, size, WRITTEN);
            continue;
        }
        if (written && load_bytes(written + (size_t)i * size, size) != WRITTEN >> (64 - 8 * size)) {
            fail(access, lane, SIM_BAD_KERNEL, space, "reads unwritten memory");
        }
        uint64_t value = load_bytes(at, size);
        if (instruction->opcode == OP_ATOM) {
            store_bytes(at, size,
                        scalar_combine(instruction->mode, instruction->type, value,
                                       read_input(instruction, rows, 1, lane),
                                       read_input(instruction, rows, 2, lane)));
        }
        write_output(instruction, rows, i, lane, extend(value, instruction->type));
    }
}

static void count_transactions(const struct access *access, uint32_t lanes) {
    uint64_t sorted[LANES], sectors = 1, places = 1;
    size_t count = 0;
    FOR_LANES_IN(lane, lanes) {
        size_t at = count++;
        for (; at && sorted[at - 1] > access->address[lane]; at--) {
            sorted[at] = sorted[at - 1];
        }
        sorted[at] = access->address[lane];
    }
    for (size_t i = 1; i < count; i++) {
        places += sorted[i] != sorted[i - 1];
        sectors += sorted[i] / SECTOR_BYTES != sorted[i - 1] / SECTOR_BYTES;
    }
    ptxsim_counters *counters = access->block->counters;
    bool loads = access->instruction->opcode == OP_LD;
    *(loads ? &counters->load_transactions : &counters->store_transactions) += sectors;
    *(loads ? &counters->ideal_load_transactions : &counters->ideal_store_transactions) +=
        (places * access->size + SECTOR_BYTES - 1) / SECTOR_BYTES;
}

static void access_global(const struct access *access, uint32_t lanes) {
    const struct instruction *instruction = access->instruction;
    bool is_constant = instruction->space == SPACE_CONST;
    const char *space = is_constant ? "constant" : "global";
    FOR_LANES_IN(lane, lanes) {
        const struct region *region = memory_region(access->block->memory, access->address[lane]);
        uint64_t offset = region_offset(access->address[lane]);
        check_alignment(access, lane, space);
        if (!region || !region_holds(region, offset, access->size)) {
            char problem[160] = "is ";
            memory_explain(access->block->memory, access->address[lane], problem + 3,
                           sizeof problem - 3);
            fail(access, lane, SIM_BAD_ADDRESS, space, problem);
        }
        bool may_be_either = instruction->space == SPACE_GENERIC && instruction->opcode == OP_LD;
        if (region->constant != is_constant && !may_be_either) {
            fail(access, lane, SIM_BAD_ADDRESS, space, "is in another state space");
        }
        transfer(access, lane, space, region->data + offset, region->written + offset);
    }
    if (!is_constant) {
        count_transactions(access, lanes);
    }
}

static void access_local(const struct access *access, uint32_t lanes) {
    struct block *block = access->block;
    uint32_t bytes = block->program->local_bytes;
    block->counters->local_accesses++;
    FOR_LANES_IN(lane, lanes) {
        check_alignment(access, lane, "local");
        if (access->address[lane] >= bytes || access->size > bytes - access->address[lane]) {
            fail(access, lane, SIM_BAD_ADDRESS, "local", "is out of bounds");
        }
        size_t offset = ((size_t)access->warp->index * LANES + lane) * block->local_stride +
                        access->address[lane];
        transfer(access, lane, "local", block->local.data + offset, block->local.written + offset);
    }
}

static void access_parameters(const struct access *access, uint32_t lanes) {
    uint32_t bytes = access->block->program->parameter_bytes;
    FOR_LANES_IN(lane, lanes) {
        check_alignment(access, lane, "parameter");
        if (access->instruction->opcode != OP_LD) {
            fail(access, lane, SIM_BAD_ADDRESS, "parameter", "writes read-only memory");
        }
        if (access->address[lane] >= bytes || access->size > bytes - access->address[lane]) {
            fail(access, lane, SIM_BAD_ADDRESS, "parameter", "is out of bounds");
        }
        transfer(access, lane, "parameter",
                 access->block->launch->parameters + access->address[lane], NULL);
    }
}

/* The extra passes that lanes need because they want different words of one bank. A wide access is
 * served 128 bytes at a time: by half or quarter warps. */
static uint32_t bank_conflicts(const struct access *access, uint32_t lanes) {
    uint32_t unit = access->size > BANK_BYTES ? access->size : BANK_BYTES;
    uint32_t unit_shift = (uint32_t)__builtin_ctz(unit), width = BANKS * BANK_BYTES / unit;
    uint32_t conflicts = 0;
    for (uint32_t start = 0; start < LANES; start += width) {
        uint64_t wanted[BANKS][LANES];
        uint32_t depth[BANKS] = {0}, deepest = 1;
        FOR_LANES_IN(lane, lanes & ALL_LANES >> (LANES - width) << start) {
            uint64_t place = access->address[lane] >> unit_shift;
            uint32_t bank = (uint32_t)place & (width - 1), at = 0;
            while (at < depth[bank] && wanted[bank][at] != place) {
                at++;
            }
            wanted[bank][at] = place;
            depth[bank] += at == depth[bank];
            deepest = depth[bank] > deepest ? depth[bank] : deepest;
        }
        conflicts += deepest - 1;
    }
    return conflicts;
}

static void check_race(const struct access *access, uint32_t lane) {
    struct race race;
    if (races_access(&access->block->races, access->instruction, access->warp->index, lane,
                     (uint32_t)access->address[lane], access->size, &race)) {
        char problem[160];
        snprintf(problem, sizeof problem, "races with a %s by %s %u on line %u",
                 race.wrote ? "store" : "load", race.lane < 0 ? "warp" : "thread",
                 race.lane < 0 ? race.warp : race.warp * LANES + (uint32_t)race.lane, race.line);
        fail(access, lane, SIM_BAD_KERNEL, "shared", problem);
    }
}

static void access_shared(const struct access *access, uint32_t lanes) {
    struct block *block = access->block;
    block->counters->shared_accesses++;
    FOR_LANES_IN(lane, lanes) {
        uint64_t offset = access->address[lane];
        check_alignment(access, lane, "shared");
        /* The gap between variables is longer than any access, so checking the first and last bytes
         * is enough. */
        if (!region_holds(&block->shared, offset, access->size) ||
            ((block->shared.written[offset] | block->shared.written[offset + access->size - 1]) &
             UNOWNED)) {
            fail(access, lane, SIM_BAD_ADDRESS, "shared", "is out of bounds");
        }
        if (!block->shared_is_stable) {
            check_race(access, lane);
        }
        transfer(access, lane, "shared", block->shared.data + offset,
                 block->shared.written + offset);
    }
    block->counters->bank_conflicts += bank_conflicts(access, lanes);
}

static void access_generic(struct access *access, uint32_t lanes) {
    uint32_t in_region[FIRST_ALLOCATED_REGION] = {0};
    FOR_LANES_IN(lane, lanes) {
        uint64_t region = access->address[lane] >> REGION_SHIFT;
        region = region < FIRST_ALLOCATED_REGION ? region : 0;
        in_region[region] |= 1U << lane;
        access->address[lane] -= WINDOW(region);
    }
    if (in_region[0]) {
        access_global(access, in_region[0]);
    }
    if (in_region[SHARED_REGION]) {
        access_shared(access, in_region[SHARED_REGION]);
    }
    if (in_region[LOCAL_REGION]) {
        access_local(access, in_region[LOCAL_REGION]);
    }
    access_parameters(access, in_region[PARAMETER_REGION]);
}

/* The quick way for whole words, or vectors of them, within one region: the same checks as above,
 * with no branch on any one lane. Idle lanes repeat an active one's offset. Gives false, having
 * done nothing, if something is amiss. */
INLINED bool transfer_words(const struct access *access, uint32_t lanes,
                            const struct region *region, const uint32_t *offsets, size_t elements) {
    const struct instruction *instruction = access->instruction;
    row *rows = access->warp->rows, values[4];
    uint8_t *data = region->data, *written = region->written;
    uint32_t last = (uint32_t)region->size - 4 * (uint32_t)elements, wrong = 0;
    for (size_t lane = 0; lane < LANES; lane++) {
        wrong |= (offsets[lane] & (4 * (uint32_t)elements - 1)) | (offsets[lane] > last);
    }
    if (wrong || region->size < 4 * elements) {
        return false;
    }
    if (instruction->opcode == OP_ST) {
        FOR_LANES_IN(lane, lanes) {
            for (size_t i = 0; i < elements; i++) {
                memcpy(data + offsets[lane] + 4 * i, &rows[instruction->in[1 + i]][lane], 4);
            }
            memset(written + offsets[lane], 1, 4 * elements);
        }
        return true;
    }
    for (size_t lane = 0; lane < LANES; lane++) {
        for (size_t i = 0; i < elements; i++) {
            wrong |= (uint32_t)(load_bytes(written + offsets[lane] + 4 * i, 4) ^ WRITTEN);
            values[i][lane] = (uint32_t)load_bytes(data + offsets[lane] + 4 * i, 4);
        }
    }
    for (size_t i = 0; i < elements && !wrong; i++) {
        row_merge(rows[instruction->out[i]], values[i], lanes);
    }
    return !wrong;
}

INLINED bool transfer_vectors(const struct access *access, uint32_t lanes,
                              const struct region *region, const uint32_t *offsets) {
    return access->size == 4   ? transfer_words(access, lanes, region, offsets, 1)
           : access->size == 8 ? transfer_words(access, lanes, region, offsets, 2)
                               : transfer_words(access, lanes, region, offsets, 4);
}

/* Makes the written stretch around `offset` the block's table, if it is longer. */
static void find_table(struct block *block, uint32_t offset) {
    const struct region *shared = &block->shared;
    uint32_t start = offset, end = offset;
    while (start >= 8 && load_bytes(shared->written + start - 8, 8) == WRITTEN) {
        start -= 8;
    }
    while (end + 8 <= shared->size && load_bytes(shared->written + end, 8) == WRITTEN) {
        end += 8;
    }
    if (end - start > block->table.size) {
        block->table = (struct extent){start, end - start};
    }
}

/* Look-ups that stay within the table need not fetch `written`, which halves their cache misses. */
INLINED bool look_up(const struct access *access, uint32_t lanes, const uint32_t *offsets) {
    struct extent table = access->block->table;
    const uint8_t *data = access->block->shared.data;
    uint32_t wrong = access->size != 4 || !table.size;
    row values;
    for (size_t lane = 0; lane < LANES; lane++) {
        wrong |= (offsets[lane] & 3) | (offsets[lane] - table.offset >= table.size);
    }
    if (wrong) {
        return false;
    }
    for (size_t lane = 0; lane < LANES; lane++) {
        values[lane] = (uint32_t)load_bytes(data + offsets[lane], 4);
    }
    row_merge(access->warp->rows[access->instruction->out[0]], values, lanes);
    return true;
}

INLINED bool quickly_load_shared(struct access *access, uint32_t lanes) {
    struct block *block = access->block;
    const uint32_t *base = access->warp->rows[access->instruction->in[0]];
    uint32_t first = base[first_lane(lanes)], banks = 0, differences = 0;
    uint32_t displacement = (uint32_t)access->instruction->offset;
    row offsets;
    for (uint32_t lane = 0; lane < LANES; lane++) {
        uint32_t difference = (base[lane] ^ first) & -(lanes >> lane & 1);
        offsets[lane] = (first ^ difference) + displacement;
        banks |= 1U << (offsets[lane] / BANK_BYTES % BANKS);
        differences |= difference;
    }
    if (!look_up(access, lanes, offsets)) {
        if (!transfer_vectors(access, lanes, &block->shared, offsets)) {
            return false;
        }
        if (++block->loads_outside_table % LOADS_BETWEEN_SEARCHES == 0) {
            find_table(block, first + displacement);
        }
    }
    block->counters->shared_accesses++;
    bool has_a_bank_each = __builtin_popcount(banks) == __builtin_popcount(lanes);
    bool may_conflict = differences && !(access->size == BANK_BYTES && has_a_bank_each);
    if (may_conflict || !block->shared_is_stable) {
        for (size_t lane = 0; lane < LANES; lane++) {
            access->address[lane] = offsets[lane];
        }
        FOR_LANES_IN(lane, block->shared_is_stable ? 0 : lanes) {
            check_race(access, lane);
        }
        block->counters->bank_conflicts += may_conflict ? bank_conflicts(access, lanes) : 0;
    }
    return true;
}

INLINED bool quickly_access_global(const struct access *access, uint32_t lanes) {
    uint64_t first = access->address[first_lane(lanes)], start = first - region_offset(first);
    const struct region *region = memory_region(access->block->memory, first);
    if (!region || !region->data || region->constant || region->size > UINT32_MAX) {
        return false;
    }
    uint32_t first_offset = (uint32_t)(first - start), beyond = 0;
    row offsets;
    for (uint32_t lane = 0; lane < LANES; lane++) {
        uint64_t offset = access->address[lane] - start;
        uint32_t active = -(lanes >> lane & 1);
        offsets[lane] = first_offset ^ (((uint32_t)offset ^ first_offset) & active);
        beyond |= (uint32_t)(offset >> 32) & active;
    }
    if (beyond || !transfer_vectors(access, lanes, region, offsets)) {
        return false;
    }
    count_transactions(access, lanes);
    return true;
}

/* Gives whether all of `lanes` have the same address. */
INLINED bool find_addresses(struct access *access, uint32_t lanes) {
    const struct instruction *instruction = access->instruction;
    bool is_wide = instruction->wide_in & 1;
    const uint32_t *low = access->warp->rows[instruction->in[0]];
    const uint32_t *high = access->warp->rows[is_wide ? instruction->in[0] + 1 : ROW_NONE];
    uint64_t offset = (uint64_t)instruction->offset, limit = is_wide ? UINT64_MAX : UINT32_MAX;
    uint32_t first_low = low[first_lane(lanes)], first_high = high[first_lane(lanes)], others = 0;
    for (uint32_t lane = 0; lane < LANES; lane++) {
        access->address[lane] = (((uint64_t)high[lane] << 32 | low[lane]) + offset) & limit;
        others |= (uint32_t)(((low[lane] ^ first_low) | (high[lane] ^ first_high)) != 0) << lane;
    }
    return !(others & lanes);
}

/* Copies what the first of `lanes` has loaded to the others. */
INLINED void broadcast(const struct access *access, uint32_t lanes) {
    const struct instruction *instruction = access->instruction;
    for (unsigned i = 0; i < instruction->elements; i++) {
        for (unsigned half = 0; half <= (instruction->wide_out >> i & 1U); half++) {
            uint32_t *to = access->warp->rows[instruction->out[i] + half];
            uint32_t value = to[first_lane(lanes)];
            for (uint32_t lane = 0; lane < LANES; lane++) {
                to[lane] ^= (to[lane] ^ value) & -(lanes >> lane & 1);
            }
        }
    }
}

VECTORISED static void dispatch(struct access *access, uint32_t lanes) {
    const struct instruction *instruction = access->instruction;
    enum space space = instruction->space;
    bool reads_stable_memory = instruction->opcode == OP_LD && space != SPACE_GENERIC &&
                               space != SPACE_LOCAL &&
                               (space != SPACE_SHARED || access->block->shared_is_stable);
    bool moves_words =
        instruction->opcode != OP_ATOM && instruction->type.bits == 32 && !instruction->wide_out;
    if (moves_words && space == SPACE_SHARED && instruction->opcode == OP_LD &&
        !(instruction->wide_in & 1) && quickly_load_shared(access, lanes)) {
        return;
    }
    bool is_broadcast = find_addresses(access, lanes) && reads_stable_memory;
    if (moves_words && space == SPACE_GLOBAL && !is_broadcast &&
        quickly_access_global(access, lanes)) {
        return;
    }
    uint32_t acting = is_broadcast ? lanes & -lanes : lanes;
    switch (space) {
    case SPACE_GENERIC:
        access_generic(access, acting);
        break;
    case SPACE_SHARED:
        access_shared(access, acting);
        break;
    case SPACE_LOCAL:
        access_local(access, acting);
        break;
    case SPACE_PARAM:
        access_parameters(access, acting);
        break;
    default:
        access_global(access, acting);
        break;
    }
    if (is_broadcast) {
        broadcast(access, lanes);
    }
}

void access_memory(struct block *block, struct warp *warp, const struct instruction *instruction,
                   uint32_t lanes) {
    /* This is not zeroed, because clearing its array of addresses would slow every access. */
    struct access access;
    access.block = block;
    access.warp = warp;
    access.instruction = instruction;
    access.size = instruction->type.bits / 8U * instruction->elements;
    dispatch(&access, lanes);
}
