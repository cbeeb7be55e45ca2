/* The channel instructions, and the PPU's side of the mailboxes and signals. */
#include <string.h>

#include "cell/sim/blocks.h"
#include "cell/sim/mfc.h"

enum channel {
    READ_SIGNAL_1 = 3,
    READ_SIGNAL_2 = 4,
    WRITE_DECREMENTER = 7,
    READ_DECREMENTER = 8,
    READ_TAG_MASK = 12,
    WRITE_LOCAL_ADDRESS = 16,
    WRITE_ADDRESS_HIGH = 17,
    WRITE_ADDRESS_LOW = 18,
    WRITE_SIZE = 19,
    WRITE_TAG = 20,
    WRITE_COMMAND = 21,
    WRITE_TAG_MASK = 22,
    WRITE_TAG_UPDATE = 23,
    READ_TAG_STATUS = 24,
    WRITE_OUTBOX = 28,
    READ_INBOX = 29,
    WRITE_INTERRUPT_OUTBOX = 30,
};

enum { CYCLES_PER_TICK = 40 }; /* the PlayStation 3's time base, near enough */

static bool is_readable(uint32_t channel) {
    return channel == READ_SIGNAL_1 || channel == READ_SIGNAL_2 || channel == READ_DECREMENTER ||
           channel == READ_TAG_MASK || channel == READ_TAG_STATUS || channel == READ_INBOX;
}

static bool is_writable(uint32_t channel) {
    return channel == WRITE_DECREMENTER || channel == WRITE_OUTBOX ||
           channel == WRITE_INTERRUPT_OUTBOX ||
           (channel >= WRITE_LOCAL_ADDRESS && channel <= WRITE_TAG_UPDATE);
}

static enum spusim_outbox outbox_of(uint32_t channel) {
    return channel == WRITE_OUTBOX ? SPUSIM_OUTBOX : SPUSIM_INTERRUPT_OUTBOX;
}

static uint64_t when_slot_is(const struct slot *slot, bool full) {
    return slot->full == full ? slot->since : NEVER;
}

/* The cycle from which the channel does not block. */
static uint64_t when_ready(const struct spu *spu, uint32_t channel) {
    switch (channel) {
    case READ_SIGNAL_1:
    case READ_SIGNAL_2:
        return when_slot_is(&spu->signals[channel - READ_SIGNAL_1], true);
    case READ_INBOX:
        return when_slot_is(spu->inbox, true);
    case WRITE_OUTBOX:
    case WRITE_INTERRUPT_OUTBOX:
        return when_slot_is(&spu->outboxes[outbox_of(channel)], false);
    case WRITE_COMMAND:
        return spu->mfc.queued == DMA_QUEUE_DEPTH ? spu->mfc.queue[0].finish : 0;
    case READ_TAG_STATUS:
        return spu->mfc.status_requested ? spu->mfc.status_ready : NEVER;
    default:
        return 0;
    }
}

static uint32_t count_channel(const struct spu *spu, uint32_t channel) {
    if (channel == WRITE_COMMAND) {
        return DMA_QUEUE_DEPTH - spu->mfc.queued;
    }
    uint32_t count = when_ready(spu, channel) <= spu->cycle;
    for (int i = 1; channel == READ_INBOX && i < SPUSIM_INBOX_DEPTH; i++) {
        count += when_slot_is(&spu->inbox[i], true) <= spu->cycle;
    }
    return count;
}

static uint32_t read_channel(struct spu *spu, uint32_t channel) {
    switch (channel) {
    case READ_DECREMENTER:
        return spu->decrementer - (uint32_t)((spu->cycle - spu->decrementer_set) / CYCLES_PER_TICK);
    case READ_TAG_MASK:
        return spu->mfc.tag_mask;
    case READ_TAG_STATUS:
        spu->mfc.status_requested = false;
        return spu->mfc.status;
    case READ_INBOX: {
        uint32_t word = spu->inbox[0].word;
        memmove(spu->inbox, spu->inbox + 1, sizeof spu->inbox - sizeof *spu->inbox);
        spu->inbox[SPUSIM_INBOX_DEPTH - 1].full = false;
        return word;
    }
    default:
        spu->signals[channel - READ_SIGNAL_1].full = false;
        return spu->signals[channel - READ_SIGNAL_1].word;
    }
}

static void write_channel(spusim *machine, struct spu *spu, uint32_t channel, uint32_t word) {
    struct dma_command *command = &spu->mfc.next;
    switch (channel) {
    case WRITE_DECREMENTER:
        spu->decrementer = word;
        spu->decrementer_set = spu->cycle;
        break;
    case WRITE_LOCAL_ADDRESS:
        command->local = word;
        break;
    case WRITE_ADDRESS_HIGH:
        command->address_high = word;
        break;
    case WRITE_ADDRESS_LOW:
        command->address_low = word;
        break;
    case WRITE_SIZE:
        command->size = word;
        break;
    case WRITE_TAG:
        command->tag = word;
        break;
    case WRITE_COMMAND:
        command->opcode = word & 0xffff; /* the rest are class IDs, which only steer caches */
        spusim_queue_dma(machine, spu);
        break;
    case WRITE_TAG_MASK:
        spu->mfc.tag_mask = word;
        break;
    case WRITE_TAG_UPDATE:
        spusim_request_tag_status(machine, spu, word);
        break;
    default:
        spu->outboxes[outbox_of(channel)] = (struct slot){true, word, spu->cycle};
        spusim_announce(machine, spu, SPUSIM_MAIL, spu->pending.address, outbox_of(channel));
    }
}

void spusim_use_channel(spusim *machine, struct spu *spu) {
    const struct instruction *in = &spu->pending;
    uint32_t channel = in->immediate;
    u32x4 *rt = &spu->core.registers[in->rt];
    bool is_dma = channel == WRITE_COMMAND || channel == READ_TAG_STATUS;
    uint64_t ready = in->mnemonic == IS_rchcnt ? 0 : when_ready(spu, channel);
    if (!is_readable(channel) && !is_writable(channel)) {
        spusim_fault(machine, spu, in->address, "channel %u is not simulated", channel);
    } else if (in->mnemonic == (is_readable(channel) ? IS_wrch : IS_rdch)) {
        spusim_fault(machine, spu, in->address, "channel %u can only be %s", channel,
                     is_readable(channel) ? "read" : "written");
    } else if (ready == NEVER && is_dma) {
        spusim_fault(
            machine, spu, in->address,
            "reading the tag status would block for ever: channel 23 has not asked for it");
    } else if (ready == NEVER) {
        spu->state = SPU_WAITING;
    } else if (ready > spu->cycle) {
        spusim_wait(spu, is_dma ? SPUSIM_STALL_DMA : SPUSIM_STALL_MAILBOX, ready);
    } else if (in->mnemonic == IS_wrch) {
        spu->state = SPU_RUNNING;
        write_channel(machine, spu, channel, preferred_slot(*rt));
    } else {
        spu->state = SPU_RUNNING;
        *rt = in_preferred_slot(in->mnemonic == IS_rdch ? read_channel(spu, channel)
                                                        : count_channel(spu, channel));
    }
}

static void change_slot(struct spu *spu, struct slot *slot, struct slot contents) {
    *slot = contents;
    if (spu->state == SPU_WAITING) {
        spu->state = SPU_PENDING;
    }
}

bool spusim_write_mailbox(spusim *machine, unsigned spu, uint32_t word) {
    struct spu *receiver = machine->spus[spu];
    for (int i = 0; i < SPUSIM_INBOX_DEPTH; i++) {
        if (!receiver->inbox[i].full) {
            change_slot(receiver, &receiver->inbox[i],
                        (struct slot){true, word, machine->now + SPUSIM_MAIL_CYCLES});
            return true;
        }
    }
    return false;
}

bool spusim_read_mailbox(spusim *machine, unsigned spu, enum spusim_outbox box, uint32_t *word) {
    struct slot *slot = &machine->spus[spu]->outboxes[box];
    if (!slot->full) {
        return false;
    }
    *word = slot->word;
    change_slot(machine->spus[spu], slot, (struct slot){false, 0, machine->now});
    return true;
}

void spusim_write_signal(spusim *machine, unsigned spu, unsigned number, uint32_t word) {
    change_slot(machine->spus[spu], &machine->spus[spu]->signals[number == 2],
                (struct slot){true, word, machine->now + SPUSIM_MAIL_CYCLES});
}
