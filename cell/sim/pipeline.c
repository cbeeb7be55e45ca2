#include "cell/sim/pipeline.h"

#include <inttypes.h>

static const uint8_t latencies[UNITS] = {
    [UNIT_SIMPLE] = 2, [UNIT_SHIFT] = 4,   [UNIT_MULTIPLY] = 7, [UNIT_SHUFFLE] = 4,
    [UNIT_MEMORY] = 6, [UNIT_SPECIAL] = 6, [UNIT_BRANCH] = 4,   [UNIT_CHANNEL] = 6,
};

static const struct {
    const char *name;
    const char *explanation;
} kinds[SPUSIM_CYCLE_KINDS] = {
    [SPUSIM_SINGLE_ISSUE] = {"single_issue", NULL},
    [SPUSIM_DUAL_ISSUE] = {"dual_issue", NULL},
    [SPUSIM_STALL_DEPENDENCY] = {"stall_dependency", "waiting for"},
    [SPUSIM_STALL_BRANCH_MISS] = {"stall_branch_miss", "branch miss"},
    [SPUSIM_STALL_HINT] = {"stall_hint", "waiting for the hinted target"},
    [SPUSIM_STALL_FETCH] = {"stall_fetch", "loads and stores have starved instruction fetch"},
    [SPUSIM_STALL_DMA] = {"stall_dma", "waiting for DMA"},
    [SPUSIM_STALL_MAILBOX] = {"stall_mailbox", "waiting for the PPU"},
};

const char *spusim_cycle_kind_name(enum spusim_cycle_kind kind) {
    return kinds[kind].name;
}

/* How long an instruction must wait, and why. */
struct delay {
    unsigned cycles;
    enum spusim_cycle_kind kind;
    unsigned awaited_register;
};

static uint8_t count_down(uint8_t count, uint8_t step) {
    return count > step ? count - step : 0;
}

static void pass_cycles(struct span *span, enum spusim_cycle_kind kind, uint64_t cycles) {
    struct pipeline *pipeline = &span->pipeline;
    uint8_t step = cycles < UINT8_MAX ? (uint8_t)cycles : UINT8_MAX;
    for (int i = 0; i < SPUSIM_REGISTERS; i++) {
        pipeline->cycles_until_ready[i] = count_down(pipeline->cycles_until_ready[i], step);
    }
    pipeline->cycles_until_hint = count_down(pipeline->cycles_until_hint, step);
    pipeline->port_cycles = count_down(pipeline->port_cycles, step);
    if (!pipeline->port_cycles) {
        pipeline->port_run = 0;
    }
    span->counters.cycles += cycles;
    span->counters.by_kind[kind] += cycles;
}

static void stall(struct span *span, enum spusim_cycle_kind kind, uint64_t cycles,
                  unsigned awaited_register) {
    const struct listing *listing = span->listing;
    uint64_t now = span->start + span->counters.cycles;
    for (uint64_t cycle = now > listing->first ? now : listing->first;
         cycle < now + cycles && cycle < listing->end; cycle++) {
        fprintf(listing->file, "%8" PRIu64 "  stall: %s", cycle, kinds[kind].explanation);
        if (kind == SPUSIM_STALL_DEPENDENCY) {
            fprintf(listing->file, " $%u", awaited_register);
        }
        fputc('\n', listing->file);
    }
    pass_cycles(span, kind, cycles);
}

static void list_issue(const struct listing *listing, uint64_t cycle,
                       const struct instruction *even, const struct instruction *odd) {
    char text[INSTRUCTION_TEXT_BYTES];
    fprintf(listing->file, "%8" PRIu64 "  ", cycle);
    if (even) {
        spusim_disassemble(even, text);
        fprintf(listing->file, "%05x  %-*s", even->address, odd ? 28 : 0, text);
    }
    if (odd) {
        spusim_disassemble(odd, text);
        fprintf(listing->file, "%*s%05x  %s", even ? 0 : 35, "", odd->address, text);
    }
    fputc('\n', listing->file);
}

static bool hint_applies(const struct pipeline *pipeline, unsigned outcome) {
    return outcome & BRANCH_HINTED && !pipeline->instructions_until_hint;
}

static struct delay delay_of(const struct pipeline *pipeline, const struct instruction *next,
                             unsigned outcome) {
    struct delay delay = {0, SPUSIM_STALL_DEPENDENCY, 0};
    for (unsigned i = 0; i < next->source_count; i++) {
        if (pipeline->cycles_until_ready[next->sources[i]] > delay.cycles) {
            delay.cycles = pipeline->cycles_until_ready[next->sources[i]];
            delay.awaited_register = next->sources[i];
        }
    }
    if (next->unit == UNIT_BRANCH && hint_applies(pipeline, outcome) &&
        pipeline->cycles_until_hint > delay.cycles) {
        return (struct delay){pipeline->cycles_until_hint, SPUSIM_STALL_HINT, 0};
    }
    if (next->unit == UNIT_MEMORY && pipeline->port_run == SPUSIM_STARVING_RUN &&
        pipeline->port_cycles > delay.cycles) {
        return (struct delay){pipeline->port_cycles + SPUSIM_REFILL_CYCLES - 1, SPUSIM_STALL_FETCH,
                              0};
    }
    return delay;
}

static void issue(struct span *span, const struct instruction *instruction) {
    struct pipeline *pipeline = &span->pipeline;
    if (instruction->writes_rt) {
        pipeline->cycles_until_ready[instruction->rt] = latencies[instruction->unit];
    }
    pipeline->instructions_until_hint = count_down(pipeline->instructions_until_hint, 1);
    if (instruction->unit == UNIT_HINT) {
        pipeline->cycles_until_hint = SPUSIM_HINT_CYCLES;
        pipeline->instructions_until_hint = SPUSIM_HINT_DISTANCE;
    } else if (instruction->unit == UNIT_MEMORY) {
        pipeline->port_run++;
        pipeline->port_cycles = 2;
    }
    span->counters.instructions++;
    span->counters.nops += instruction->mnemonic == IS_nop || instruction->mnemonic == IS_lnop;
}

static bool is_missed(const struct pipeline *pipeline, const struct instruction *instruction,
                      unsigned outcome) {
    if (instruction->unit != UNIT_BRANCH) {
        /* sync discards the fetched instructions, so it costs as much as a missed branch. */
        return instruction->unit == UNIT_SYNC;
    }
    return hint_applies(pipeline, outcome) ? !(outcome & BRANCH_AS_HINTED) : outcome & BRANCH_TAKEN;
}

void spusim_time_block(struct span *span, const uint32_t *words, size_t count, uint32_t address,
                       unsigned outcome) {
    const struct pipeline *pipeline = &span->pipeline;
    bool missed = false;
    for (size_t i = 0; i < count; i++) {
        struct instruction first = spusim_decode(words[i], address + 4 * i), second;
        struct delay delay = delay_of(pipeline, &first, outcome);
        if (delay.cycles) {
            stall(span, delay.kind, delay.cycles, delay.awaited_register);
        }
        missed = is_missed(pipeline, &first, outcome);
        issue(span, &first);

        const struct instruction *even = is_even(first.unit) ? &first : NULL;
        const struct instruction *odd = even ? NULL : &first;
        if (even && first.address % 8 == 0 && i + 1 < count) {
            second = spusim_decode(words[i + 1], first.address + 4);
            if (!is_even(second.unit) && !delay_of(pipeline, &second, outcome).cycles) {
                missed = is_missed(pipeline, &second, outcome);
                issue(span, &second);
                odd = &second;
                i++;
            }
        }
        uint64_t now = span->start + span->counters.cycles;
        if (now >= span->listing->first && now < span->listing->end) {
            list_issue(span->listing, now, even, odd);
        }
        pass_cycles(span, even && odd ? SPUSIM_DUAL_ISSUE : SPUSIM_SINGLE_ISSUE, 1);
    }
    if (missed) {
        span->counters.branch_misses++;
        stall(span, SPUSIM_STALL_BRANCH_MISS, SPUSIM_MISS_CYCLES, 0);
    }
}

void spusim_time_wait(struct span *span, const struct instruction *instruction,
                      enum spusim_cycle_kind kind, uint64_t cycles) {
    stall(span, kind, cycles, 0);
    if (instruction->writes_rt) {
        span->pipeline.cycles_until_ready[instruction->rt] = latencies[instruction->unit] - 1;
    }
}
