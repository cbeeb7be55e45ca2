/* The timing model: the rules at the head of spusim.h, applied to a block of instructions. */
#ifndef CELL_SIM_PIPELINE_H
#define CELL_SIM_PIPELINE_H

#include "cell/sim/decode.h"

/* The pipeline's state: everything that earlier instructions can do to later ones' timing, counted
 * from the next cycle. Each count is capped where it stops mattering, so a loop passes through the
 * same few states and their timings can be cached. */
struct pipeline {
    uint8_t cycles_until_ready[SPUSIM_REGISTERS];
    uint8_t cycles_until_hint;
    uint8_t instructions_until_hint;
    uint8_t port_run;    /* consecutive cycles with a load or store */
    uint8_t port_cycles; /* until that run is over */
};

/* What became of a block's closing branch, as a set of flags. */
enum { BRANCH_TAKEN = 1, BRANCH_HINTED = 2, BRANCH_AS_HINTED = 4 };

struct listing {
    FILE *file;
    uint64_t first, end;
};

/* A span of cycles that is being timed. Timing advances `pipeline`, adds to `counters` and writes
 * to `listing`. */
struct span {
    struct pipeline pipeline;
    struct spusim_counters counters;
    uint64_t start;
    const struct listing *listing;
};

/* The block must not begin in the middle of a pair that could have issued together. */
void spusim_time_block(struct span *span, const uint32_t *words, size_t count, uint32_t address,
                       unsigned outcome);

/* `instruction` has issued, and its channel holds the SPU up. */
void spusim_time_wait(struct span *span, const struct instruction *instruction,
                      enum spusim_cycle_kind kind, uint64_t cycles);

static inline void add_counters(struct spusim_counters *sum, const struct spusim_counters *more) {
    sum->cycles += more->cycles;
    for (int kind = 0; kind < SPUSIM_CYCLE_KINDS; kind++) {
        sum->by_kind[kind] += more->by_kind[kind];
    }
    sum->instructions += more->instructions;
    sum->nops += more->nops;
    sum->branch_misses += more->branch_misses;
}

#endif
