#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cell/sim/cli/cli.h"
#include "harness/util/memory.h"

static double percent(uint64_t part, uint64_t whole) {
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void print_count(const char *name, uint64_t count) {
    printf("  %-20s %12" PRIu64 "\n", name, count);
}

void print_counters(const spusim *machine, unsigned spu) {
    struct spusim_counters counters = spusim_count(machine, spu);
    printf("\nSPU %u, simulated\n", spu);
    print_count("cycles", counters.cycles);
    for (int kind = 0; kind < SPUSIM_CYCLE_KINDS; kind++) {
        printf("    %-18s %12" PRIu64 " %6.1f%%\n", spusim_cycle_kind_name(kind),
               counters.by_kind[kind], percent(counters.by_kind[kind], counters.cycles));
    }
    print_count("instructions", counters.instructions);
    print_count("nops", counters.nops);
    print_count("branch_misses", counters.branch_misses);
    print_count("dma_commands", counters.dma_commands);
    print_count("dma_bytes", counters.dma_bytes);
}

static int most_cycles_first(const void *left, const void *right) {
    const struct spusim_function *a = left, *b = right;
    if (a->counters.cycles != b->counters.cycles) {
        return a->counters.cycles < b->counters.cycles ? 1 : -1;
    }
    return strcmp(a->name, b->name);
}

void print_profile(const spusim *machine, unsigned spu) {
    size_t count;
    const struct spusim_function *profile = spusim_profile(machine, spu, &count);
    struct spusim_function *rows =
        memcpy(xcalloc(count, sizeof *rows), profile, count * sizeof *rows);
    qsort(rows, count, sizeof *rows, most_cycles_first);
    uint64_t total = spusim_count(machine, spu).cycles;
    printf("\n%12s %7s %12s %7s %7s  %s\n", "cycles", "share", "instructions", "dual", "stalled",
           "function");
    for (size_t i = 0; i < count && rows[i].counters.cycles; i++) {
        const struct spusim_counters *row = &rows[i].counters;
        uint64_t dual = row->by_kind[SPUSIM_DUAL_ISSUE];
        uint64_t stalled = row->cycles - dual - row->by_kind[SPUSIM_SINGLE_ISSUE];
        printf("%12" PRIu64 " %6.1f%% %12" PRIu64 " %6.1f%% %6.1f%%  %s\n", row->cycles,
               percent(row->cycles, total), row->instructions, percent(dual, row->cycles),
               percent(stalled, row->cycles), rows[i].name);
    }
    free(rows);
}

void print_quadword(const uint8_t value[16]) {
    for (int i = 0; i < 16; i++) {
        printf("%02x", value[i]);
    }
}

void print_registers(const spusim *machine, unsigned spu) {
    printf("\n");
    for (unsigned number = 0; number < SPUSIM_REGISTERS; number++) {
        uint8_t value[16], zero[16] = {0};
        spusim_get_register(machine, spu, number, value);
        if (memcmp(value, zero, sizeof value) != 0) {
            printf("  $%-4u", number);
            print_quadword(value);
            printf("\n");
        }
    }
}
