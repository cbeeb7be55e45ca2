#include "gpu/sim/races.h"

#include "gpu/sim/scalar.h"

static bool knows(const struct races *races, uint32_t warp, uint32_t lane, uint32_t other_warp,
                  uint32_t other_lane, uint64_t time) {
    return time < races->knows_warp[warp][other_warp] ||
           (warp == other_warp &&
            (lane == other_lane || time < races->knows_lane[warp][lane][other_lane]));
}

static void record_read(const struct races *races, struct race_cell *cell, uint32_t warp,
                        uint32_t lane, uint32_t line) {
    if (cell->read_time != races->clock[warp] || cell->read_warp != warp) {
        if (cell->read_time < races->block_time) {
            cell->read_warps = 0;
        } else if (races->has_partial_barriers) {
            FOR_LANES_IN(other, cell->read_warps) {
                cell->read_warps ^= (uint32_t)(cell->read_time < races->knows_warp[warp][other])
                                    << other;
            }
        }
        cell->read_time = races->clock[warp];
        cell->read_warp = (uint8_t)warp;
        cell->read_warps |= 1U << warp;
        cell->read_lanes = 0;
    }
    cell->read_lanes |= 1U << lane;
    cell->read_line = line;
}

static bool races_with_read(const struct races *races, const struct race_cell *cell, uint32_t warp,
                            uint32_t lane, struct race *race) {
    if (cell->read_time < races->block_time) {
        return false;
    }
    FOR_LANES_IN(other, cell->read_lanes) {
        if (!knows(races, warp, lane, cell->read_warp, other, cell->read_time)) {
            *race = (struct race){cell->read_line, cell->read_warp, (int)other, false};
            return true;
        }
    }
    FOR_LANES_IN(other, cell->read_warps & ~(1U << warp)) {
        if (!knows(races, warp, lane, other, 0, cell->read_time)) {
            *race = (struct race){cell->read_line, other, -1, false};
            return true;
        }
    }
    return false;
}

bool races_access(struct races *races, const struct instruction *instruction, uint32_t warp,
                  uint32_t lane, uint32_t offset, uint32_t size, struct race *race) {
    bool atomic = instruction->opcode == OP_ATOM;
    struct race_cell *last = &races->cells[(offset + size - 1) >> races->cell_shift];
    for (struct race_cell *cell = &races->cells[offset >> races->cell_shift]; cell <= last;
         cell++) {
        uint32_t writing_warp = cell->writer / LANES, writing_lane = cell->writer % LANES;
        if (cell->write_time >= races->block_time && !(atomic && cell->atomic) &&
            !knows(races, warp, lane, writing_warp, writing_lane, cell->write_time)) {
            *race = (struct race){cell->write_line, writing_warp, (int)writing_lane, true};
            return true;
        }
        if (instruction->opcode == OP_LD) {
            record_read(races, cell, warp, lane, instruction->line);
            continue;
        }
        if (races_with_read(races, cell, warp, lane, race)) {
            return true;
        }
        cell->write_time = races->clock[warp];
        cell->write_line = instruction->line;
        cell->writer = (uint16_t)(warp * LANES + lane);
        cell->atomic = atomic;
    }
    return false;
}

void races_sync_block(struct races *races) {
    races->block_time = ++races->now;
    for (size_t warp = 0; warp < MAX_WARPS; warp++) {
        races->clock[warp] = races->now;
    }
}

static void learn(uint64_t *known, const uint64_t *other, size_t count) {
    for (size_t i = 0; i < count; i++) {
        known[i] = other[i] > known[i] ? other[i] : known[i];
    }
}

void races_sync_lanes(struct races *races, uint32_t warp, uint32_t lanes) {
    races->clock[warp] = ++races->now;
    if (lanes == ALL_LANES) {
        races->knows_warp[warp][warp] = races->now;
        return;
    }
    uint64_t known[LANES] = {0};
    FOR_LANES_IN(lane, lanes) {
        learn(known, races->knows_lane[warp][lane], LANES);
        known[lane] = races->now;
    }
    FOR_LANES_IN(lane, lanes) {
        learn(races->knows_lane[warp][lane], known, LANES);
    }
}

void races_arrive(struct races *races, uint32_t warp, uint64_t known[MAX_WARPS]) {
    races_sync_lanes(races, warp, ALL_LANES);
    learn(known, races->knows_warp[warp], MAX_WARPS);
}

void races_depart(struct races *races, uint32_t warp, const uint64_t known[MAX_WARPS]) {
    races->has_partial_barriers = true;
    learn(races->knows_warp[warp], known, MAX_WARPS);
}
