/* Makes a machine and runs it. Each SPU has its own clock, and computes ahead of the others. Only
 * the SPU that is furthest behind may do something that another could notice, so events come in
 * order of time. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cell/sim/blocks.h"
#include "cell/sim/mfc.h"

enum {
    SLICE_CYCLES = 1 << 20,
    STOPD_SIGNAL = 0x3fff,
};

static bool add_spu(spusim *machine) {
    struct spu *spu = calloc(1, sizeof *spu);
    if (!spu) {
        return false;
    }
    spu->number = machine->spu_count;
    machine->spus[machine->spu_count++] = spu;
    struct symbols none;
    spu->cache = spusim_cache_new();
    if (!spu->cache || !spusim_symbols_init(&none, 0, 0)) {
        return false;
    }
    spusim_reset(machine, spu, none);
    return true;
}

spusim *spusim_new(unsigned spus) {
    spusim *machine = spus >= 1 && spus <= SPUSIM_MAX_SPUS ? calloc(1, sizeof *machine) : NULL;
    while (machine && machine->spu_count < spus) {
        if (!add_spu(machine)) {
            spusim_free(machine);
            return NULL;
        }
    }
    return machine;
}

void spusim_free(spusim *machine) {
    if (!machine) {
        return;
    }
    for (unsigned i = 0; i < machine->spu_count; i++) {
        struct spu *spu = machine->spus[i];
        spusim_symbols_free(&spu->symbols);
        spusim_cache_free(spu->cache);
        explicit_bzero(spu, sizeof *spu);
        free(spu);
    }
    free(machine->mappings);
    free(machine);
}

void spusim_start(spusim *machine, unsigned spu, uint32_t address) {
    struct spu *started = machine->spus[spu];
    started->pc = address & ADDRESS_MASK & ~3u;
    started->cycle = later(started->cycle, machine->now);
    started->core.halted_at = NO_ADDRESS;
    started->state = SPU_RUNNING;
    spusim_drain_pipeline(started);
}

void spusim_resume(spusim *machine, unsigned spu) {
    if (machine->spus[spu]->state == SPU_STOPPED) {
        spusim_start(machine, spu, machine->spus[spu]->pc);
    }
}

void spusim_get_register(const spusim *machine, unsigned spu, unsigned number, uint8_t value[16]) {
    u8x16 bytes = (u8x16)machine->spus[spu]->core.registers[number];
    for (int i = 0; i < 16; i++) {
        value[i] = bytes[LANE(i, 16)];
    }
}

void spusim_set_register(spusim *machine, unsigned spu, unsigned number, const uint8_t value[16]) {
    u8x16 bytes = {0};
    for (int i = 0; i < 16; i++) {
        bytes[LANE(i, 16)] = value[i];
    }
    machine->spus[spu]->core.registers[number] = (u32x4)bytes;
}

static bool check_range(spusim *machine, uint32_t address, size_t len) {
    return (address <= SPUSIM_STORE_BYTES && len <= SPUSIM_STORE_BYTES - address) ||
           spusim_fail(machine, "the %zu bytes at 0x%05x leave the local store", len, address);
}

bool spusim_read_store(spusim *machine, unsigned spu, uint32_t address, void *data, size_t len) {
    if (!check_range(machine, address, len)) {
        return false;
    }
    memcpy(data, machine->spus[spu]->core.store + address, len);
    return true;
}

bool spusim_write_store(spusim *machine, unsigned spu, uint32_t address, const void *data,
                        size_t len) {
    if (!check_range(machine, address, len)) {
        return false;
    }
    memcpy(machine->spus[spu]->core.store + address, data, len);
    spusim_note_write(machine->spus[spu], address, len);
    return true;
}

void spusim_list_pipeline(spusim *machine, unsigned spu, FILE *file, uint64_t first, uint64_t end) {
    machine->spus[spu]->listing = (struct listing){file, first, file ? end : 0};
    if (file) {
        fprintf(file, "%8s  %-35s%s\n", "cycle", "even pipe", "odd pipe");
    }
}

uint64_t spusim_now(const spusim *machine) {
    return machine->now;
}

bool spusim_find_symbol(const spusim *machine, unsigned spu, const char *name, uint32_t *address) {
    const struct symbols *symbols = &machine->spus[spu]->symbols;
    for (size_t i = 0; i < symbols->count; i++) {
        if (strcmp(symbols->all[i].name, name) == 0) {
            *address = symbols->all[i].address;
            return true;
        }
    }
    return false;
}

const struct spusim_function *spusim_profile(const spusim *machine, unsigned spu, size_t *count) {
    *count = machine->spus[spu]->symbols.function_count;
    return machine->spus[spu]->symbols.functions;
}

struct spusim_counters spusim_count(const spusim *machine, unsigned spu) {
    const struct symbols *symbols = &machine->spus[spu]->symbols;
    struct spusim_counters sum = {0};
    for (size_t i = 0; i < symbols->function_count; i++) {
        const struct spusim_counters *row = &symbols->functions[i].counters;
        add_counters(&sum, row);
        sum.dma_commands += row->dma_commands;
        sum.dma_bytes += row->dma_bytes;
    }
    return sum;
}

static void do_pending(spusim *machine, struct spu *spu) {
    const struct instruction *in = &spu->pending;
    const char *name = spusim_definitions[in->mnemonic].name;
    if (spu->core.halted_at != NO_ADDRESS) {
        spusim_fault(machine, spu, spu->core.halted_at, "a halt instruction's condition was met");
    } else if (in->unit == UNIT_CHANNEL) {
        spusim_use_channel(machine, spu);
    } else if (in->unit == UNIT_STOP) {
        spu->state = SPU_STOPPED;
        spusim_announce(machine, spu, SPUSIM_STOP, in->address,
                        in->mnemonic == IS_stop ? in->immediate : STOPD_SIGNAL);
    } else if (in->unit == UNIT_FLOAT) {
        spusim_fault(machine, spu, in->address, "%s: floating point is not simulated", name);
    } else if (in->unit == UNIT_INTERRUPT) {
        spusim_fault(machine, spu, in->address, "%s: interrupts are not simulated", name);
    } else {
        spusim_fault(machine, spu, in->address, "illegal instruction 0x%08x", in->word);
    }
}

static uint64_t next_dma_finish(const struct spu *spu) {
    return spu->mfc.queued ? spu->mfc.queue[0].finish : NEVER;
}

/* The SPU with the earliest thing to do, which may be to finish a transfer; NULL if none has any.
 */
static struct spu *earliest(const spusim *machine, uint64_t *when) {
    struct spu *found = NULL;
    *when = NEVER;
    for (unsigned i = 0; i < machine->spu_count; i++) {
        struct spu *spu = machine->spus[i];
        bool is_active = spu->state == SPU_RUNNING || spu->state == SPU_PENDING;
        uint64_t cycle = sooner(is_active ? spu->cycle : NEVER, next_dma_finish(spu));
        if (cycle < *when) {
            *when = cycle;
            found = spu;
        }
    }
    return found;
}

static void announce_idle(spusim *machine) {
    for (unsigned i = 0; i < machine->spu_count; i++) {
        const struct spu *spu = machine->spus[i];
        if (spu->state == SPU_WAITING) {
            spusim_describe(machine, spu, spu->pending.address,
                            spu->pending.mnemonic == IS_rdch
                                ? "waiting for a word from the PPU"
                                : "waiting for the PPU to read its mailbox");
            spusim_announce(machine, spu, SPUSIM_IDLE, spu->pending.address, 0);
            return;
        }
    }
    spusim_fail(machine, "every SPU has stopped");
    spusim_announce(machine, machine->spus[0], SPUSIM_IDLE, machine->spus[0]->pc, 0);
}

static void announce_limit(spusim *machine, const struct spu *spu) {
    char what[64];
    uint32_t address = spu->state == SPU_PENDING ? spu->pending.address : spu->pc;
    snprintf(what, sizeof what, "still running at cycle %" PRIu64, machine->now);
    spusim_describe(machine, spu, address, what);
    spusim_announce(machine, spu, SPUSIM_LIMIT, address, 0);
}

struct spusim_event spusim_run(spusim *machine, uint64_t max_cycles) {
    uint64_t limit = machine->now + sooner(max_cycles, NEVER - machine->now);
    machine->has_event = false;
    while (!machine->has_event) {
        uint64_t when;
        struct spu *spu = earliest(machine, &when);
        if (!spu) {
            announce_idle(machine);
            break;
        }
        machine->now = later(machine->now, sooner(when, limit));
        if (when > limit) {
            announce_limit(machine, spu);
        } else if (next_dma_finish(spu) == when) {
            spusim_finish_dma(machine, spu, when);
        } else if (spu->state == SPU_PENDING) {
            do_pending(machine, spu);
        } else {
            uint64_t slice = sooner(limit - when, SLICE_CYCLES) + 1;
            spusim_run_blocks(spu, sooner(when + slice, next_dma_finish(spu)));
        }
    }
    return machine->event;
}
