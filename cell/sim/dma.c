/* The memory flow controller and the bus. A command is checked and timed when it is queued, and its
 * data move when it finishes. */
#include <inttypes.h>
#include <string.h>

#include "cell/sim/blocks.h"
#include "cell/sim/mfc.h"

enum {
    PUT = 0x20,
    GET = 0x40,
    WITH_BARRIER = 1,
    WITH_FENCE = 2,
    WITH_LIST = 4,
    BARRIER = 0xc0,
    EIEIO = 0xc8,
    SYNC = 0xcc,

    TAGS = 32,
    LINE_BYTES = 128,
    LIST_ELEMENT_BYTES = 8,
};
enum { STATUS_AT_ONCE, STATUS_WHEN_ANY, STATUS_WHEN_ALL };

/* One pass over a command's transfers, which checks and measures them, and may move the data. */
struct walk {
    spusim *machine;
    struct spu *spu;
    const struct dma_command *command;
    bool moves_data;
    uint64_t bytes, lines;
};

static bool is_ordering(uint32_t opcode) {
    return opcode == BARRIER || opcode == EIEIO || opcode == SYNC;
}

static bool is_transfer(uint32_t opcode) {
    uint32_t both = WITH_BARRIER | WITH_FENCE, direction = opcode & ~(both | WITH_LIST);
    return (direction == PUT || direction == GET) && (opcode & both) != both;
}

static const char *broken_rule(uint32_t local, uint64_t address, uint32_t size) {
    if (size > SPUSIM_MAX_DMA_BYTES) {
        return "a transfer is at most 16384 bytes";
    }
    if (size % 16 && size != 1 && size != 2 && size != 4 && size != 8) {
        return "the size must be 1, 2, 4, 8 or a multiple of 16";
    }
    if (size < 16 && (address % size || (local ^ address) % 16)) {
        return "both addresses must be aligned to the size, with the same low four bits";
    }
    if (size >= 16 && (local | address) % 16) {
        return "both addresses must be aligned to 16 bytes";
    }
    return (uint64_t)local + size > SPUSIM_STORE_BYTES ? "it runs past the end of the local store"
                                                       : NULL;
}

static bool transfer(struct walk *walk, uint32_t local, uint32_t address_low, uint32_t size) {
    if (!size) {
        return true;
    }
    uint64_t address = (uint64_t)walk->command->address_high << 32 | address_low;
    bool is_put = walk->command->opcode & PUT;
    const struct mapping *mapping = spusim_find_mapping(walk->machine, address, size);
    const char *problem = broken_rule(local, address, size);
    if (!problem && !mapping) {
        problem = "that memory is not mapped";
    } else if (!problem && is_put && !mapping->writable_data) {
        problem = "that memory is read-only";
    }
    if (problem) {
        return spusim_fault(
            walk->machine, walk->spu, walk->command->issued_by,
            "bad DMA %s of %u bytes, local address 0x%05x, effective address 0x%" PRIx64 ": %s",
            is_put ? "put" : "get", size, local, address, problem);
    }
    walk->bytes += size;
    walk->lines += (address % LINE_BYTES + size + LINE_BYTES - 1) / LINE_BYTES;
    uint8_t *store = walk->spu->core.store + local;
    if (walk->moves_data && is_put) {
        memcpy(mapping->writable_data + (address - mapping->address), store, size);
    } else if (walk->moves_data) {
        memcpy(store, mapping->data + (address - mapping->address), size);
        spusim_note_write(walk->spu, local, size);
    }
    return true;
}

/* Each element begins a new quadword of the local store, at its effective address's offset. */
static bool transfer_list(struct walk *walk) {
    const struct dma_command *command = walk->command;
    uint32_t list = command->address_low, local = command->local & ~15u;
    if ((list | command->size) % LIST_ELEMENT_BYTES || command->size > SPUSIM_MAX_DMA_BYTES ||
        (uint64_t)list + command->size > SPUSIM_STORE_BYTES) {
        return spusim_fault(walk->machine, walk->spu, command->issued_by,
                            "bad DMA list of %u bytes at 0x%05x: a list is up to 2048 aligned "
                            "elements of 8 bytes in the local store",
                            command->size, list);
    }
    for (uint32_t at = list; at < list + command->size; at += LIST_ELEMENT_BYTES) {
        const uint8_t *element = walk->spu->core.store + at;
        uint32_t size = load_be32(element) & 0xffff, address = load_be32(element + 4);
        if (element[0] & 0x80) {
            return spusim_fault(
                walk->machine, walk->spu, command->issued_by,
                "the DMA list element at 0x%05x asks for stall-and-notify, which is not simulated",
                at);
        }
        if (!transfer(walk, local | address % 16, address, size)) {
            return false;
        }
        local += (size + 15) & ~15u;
    }
    return true;
}

static bool walk_command(struct walk *walk) {
    const struct dma_command *command = walk->command;
    if (is_ordering(command->opcode)) {
        return true;
    }
    return command->opcode & WITH_LIST
               ? transfer_list(walk)
               : transfer(walk, command->local, command->address_low, command->size);
}

/* When all that is queued under the tags in `mask` will have finished. */
static uint64_t finish_of(const struct spu *spu, uint32_t mask) {
    uint64_t finish = spu->cycle;
    for (unsigned i = 0; i < spu->mfc.queued; i++) {
        if (mask >> spu->mfc.queue[i].tag & 1) {
            finish = later(finish, spu->mfc.queue[i].finish);
        }
    }
    return finish;
}

void spusim_queue_dma(spusim *machine, struct spu *spu) {
    struct dma_command command = spu->mfc.next;
    struct walk walk = {.machine = machine, .spu = spu, .command = &command};
    command.issued_by = spu->pending.address;
    spu->mfc.next.address_high = 0; /* as the architecture has it when the channel is not written */
    if (!is_transfer(command.opcode) && !is_ordering(command.opcode)) {
        spusim_fault(machine, spu, command.issued_by, "DMA command 0x%02x is not simulated",
                     command.opcode);
        return;
    }
    if (command.tag >= TAGS) {
        spusim_fault(machine, spu, command.issued_by, "bad DMA tag %u: tags run from 0 to 31",
                     command.tag);
        return;
    }
    if (!walk_command(&walk)) {
        return;
    }
    uint64_t duration = walk.lines * SPUSIM_LINE_CYCLES;
    uint64_t done = machine->bus_free = later(machine->bus_free, spu->cycle) + duration;
    if (command.opcode & (WITH_BARRIER | WITH_FENCE)) {
        done = later(done, finish_of(spu, 1u << command.tag) + duration);
    }
    command.finish = later(done + SPUSIM_DMA_LATENCY, finish_of(spu, UINT32_MAX));
    spu->mfc.queue[spu->mfc.queued++] = command;

    struct spusim_counters *counters =
        &spusim_function_at(&spu->symbols, command.issued_by, NULL)->counters;
    counters->dma_commands++;
    counters->dma_bytes += walk.bytes;
}

void spusim_finish_dma(spusim *machine, struct spu *spu, uint64_t now) {
    struct mfc *mfc = &spu->mfc;
    while (mfc->queued && mfc->queue[0].finish <= now) {
        struct dma_command command = mfc->queue[0];
        memmove(mfc->queue, mfc->queue + 1, --mfc->queued * sizeof command);
        walk_command(&(struct walk){
            .machine = machine, .spu = spu, .command = &command, .moves_data = true});
    }
}

void spusim_request_tag_status(spusim *machine, struct spu *spu, uint32_t condition) {
    struct mfc *mfc = &spu->mfc;
    if (condition > STATUS_WHEN_ALL) {
        spusim_fault(machine, spu, spu->pending.address,
                     "bad tag status request %u: it must be 0, 1 or 2", condition);
        return;
    }
    uint64_t ready = condition == STATUS_AT_ONCE ? spu->cycle : finish_of(spu, mfc->tag_mask);
    for (unsigned tag = 0; condition == STATUS_WHEN_ANY && tag < TAGS; tag++) {
        if (mfc->tag_mask >> tag & 1) {
            ready = sooner(ready, finish_of(spu, 1u << tag));
        }
    }
    mfc->status = mfc->tag_mask;
    for (unsigned i = 0; i < mfc->queued; i++) {
        if (mfc->queue[i].finish > ready) {
            mfc->status &= ~(1u << mfc->queue[i].tag);
        }
    }
    mfc->status_ready = ready;
    mfc->status_requested = true;
}
