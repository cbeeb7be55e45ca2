#include "cell/host/ppu.h"

/* This is several times what the longest command takes, so only a runaway program reaches it. */
#define CYCLE_LIMIT (UINT64_C(1) << 36)

struct slot {
    struct cell_command command;
    size_t index;
};

static uint32_t region_of(unsigned spu) {
    return spu + 1;
}

static uint64_t address_of(unsigned spu) {
    return (uint64_t)region_of(spu) << 32;
}

/* Leaves each of the first `spus` waiting at its mailbox. */
static bool load(struct cell_ppu *ppu, const struct cell_program *program, unsigned spus) {
    for (unsigned spu = 0; spu < spus; spu++) {
        if (ppu->loaded[spu] != program) {
            ppu->loaded[spu] = NULL;
            if (!spusim_load(ppu->machine, spu, program->elf, program->len)) {
                return false;
            }
            ppu->loaded[spu] = program;
        }
    }
    return spusim_run(ppu->machine, CYCLE_LIMIT).kind == SPUSIM_IDLE;
}

static enum cell_outcome start(struct cell_ppu *ppu, const struct cell_queue *queue, unsigned spu,
                               struct slot *slot, size_t index) {
    slot->index = index;
    if (!queue->build(queue->context, index, &slot->command) ||
        !spusim_map(ppu->machine, address_of(spu), slot->command.memory, slot->command.size)) {
        return CELL_NO_MEMORY;
    }
    return spusim_write_mailbox(ppu->machine, spu, region_of(spu)) ? CELL_DONE : CELL_FAULT;
}

static enum cell_outcome drain(struct cell_ppu *ppu, const struct cell_queue *queue, unsigned spus,
                               struct slot *slots) {
    enum cell_outcome outcome = CELL_DONE;
    size_t started = 0;
    for (unsigned spu = 0; spu < spus && outcome == CELL_DONE; spu++) {
        outcome = start(ppu, queue, spu, &slots[spu], started++);
    }
    for (size_t finished = 0; finished < queue->count && outcome == CELL_DONE; finished++) {
        const struct spusim_event event = spusim_run(ppu->machine, CYCLE_LIMIT);
        uint32_t answer = 0;
        if (event.kind != SPUSIM_MAIL ||
            !spusim_read_mailbox(ppu->machine, event.spu, SPUSIM_OUTBOX, &answer)) {
            return CELL_FAULT;
        }
        struct slot *slot = &slots[event.spu];
        spusim_unmap(ppu->machine, address_of(event.spu));
        queue->finish(queue->context, slot->index, &slot->command);
        cell_command_free(&slot->command);
        if (started < queue->count) {
            outcome = start(ppu, queue, event.spu, slot, started++);
        }
    }
    return outcome;
}

/* The simulator's counters run from the load, so they are subtracted before and added after. */
static void tally(struct cell_ppu *ppu, unsigned spus, int sign) {
    for (unsigned spu = 0; spu < spus; spu++) {
        const struct spusim_counters counters = spusim_count(ppu->machine, spu);
        cell_add_counters(&ppu->counters, &counters, sign);
        if (ppu->profile) {
            cell_profile_add(ppu->profile, ppu->machine, spu, ppu->loaded[spu]->name, sign);
        }
    }
}

static void list_pipeline(struct cell_ppu *ppu) {
    if (ppu->listing && ppu->listing_end > ppu->cycles) {
        const uint64_t now = spusim_now(ppu->machine);
        const uint64_t wait =
            ppu->listing_first > ppu->cycles ? ppu->listing_first - ppu->cycles : 0;
        spusim_list_pipeline(ppu->machine, 0, ppu->listing, now + wait,
                             now + ppu->listing_end - ppu->cycles);
    }
}

/* After a failure no SPU's state can be trusted, so all are loaded afresh and left idle. */
static void recover(struct cell_ppu *ppu, const struct cell_program *program, unsigned spus) {
    for (unsigned spu = 0; spu < spus; spu++) {
        (void)spusim_load(ppu->machine, spu, program->elf, program->len);
        ppu->loaded[spu] = NULL;
    }
}

enum cell_outcome cell_dispatch(struct cell_ppu *ppu, const struct cell_queue *queue) {
    const unsigned spus = queue->count < ppu->spus ? (unsigned)queue->count : ppu->spus;
    if (!load(ppu, queue->program, spus)) {
        return CELL_FAULT;
    }
    const uint64_t start_time = spusim_now(ppu->machine);
    struct slot slots[SPUSIM_MAX_SPUS] = {0};
    tally(ppu, spus, -1);
    list_pipeline(ppu);
    const enum cell_outcome outcome = drain(ppu, queue, spus, slots);
    spusim_list_pipeline(ppu->machine, 0, NULL, 0, 0);
    tally(ppu, spus, +1);
    ppu->cycles += spusim_now(ppu->machine) - start_time;

    const uint64_t all_cycles = ppu->cycles * ppu->spus;
    ppu->counters.by_kind[SPUSIM_STALL_MAILBOX] = all_cycles - ppu->counters.cycles;
    spusim_unmap_all(ppu->machine);
    for (unsigned spu = 0; spu < spus; spu++) {
        cell_command_free(&slots[spu].command);
    }
    if (outcome != CELL_DONE) {
        recover(ppu, queue->program, spus);
    }
    return outcome;
}
