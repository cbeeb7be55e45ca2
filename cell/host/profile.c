#include "cell/host/profile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void cell_add_counters(struct spusim_counters *total, const struct spusim_counters *part,
                       int sign) {
    const uint64_t factor = (uint64_t)(int64_t)sign;
    for (int kind = 0; kind < SPUSIM_CYCLE_KINDS; kind++) {
        if (kind != SPUSIM_STALL_MAILBOX) {
            total->by_kind[kind] += factor * part->by_kind[kind];
            total->cycles += factor * part->by_kind[kind];
        }
    }
    total->instructions += factor * part->instructions;
    total->nops += factor * part->nops;
    total->branch_misses += factor * part->branch_misses;
    total->dma_commands += factor * part->dma_commands;
    total->dma_bytes += factor * part->dma_bytes;
}

void cell_profile_add(struct cell_profile *profile, const spusim *machine, unsigned spu,
                      const char *program, int sign) {
    size_t count = 0;
    const struct spusim_function *functions = spusim_profile(machine, spu, &count);
    for (size_t i = 0; i < count; i++) {
        struct cell_profile_row fresh = {0};
        (void)snprintf(fresh.name, sizeof fresh.name, "%s:%s", program, functions[i].name);
        size_t row = 0;
        while (row < profile->count && strcmp(profile->rows[row].name, fresh.name) != 0) {
            row++;
        }
        if (row == profile->count && row < CELL_PROFILE_ROWS) {
            profile->rows[profile->count++] = fresh;
        }
        if (row < profile->count) {
            cell_add_counters(&profile->rows[row].counters, &functions[i].counters, sign);
        }
    }
}

static int costliest_first(const void *left, const void *right) {
    const struct cell_profile_row *a = left, *b = right;
    if (a->counters.cycles != b->counters.cycles) {
        return a->counters.cycles < b->counters.cycles ? 1 : -1;
    }
    return strcmp(a->name, b->name);
}

void cell_profile_write(struct cell_profile *profile, FILE *file) {
    qsort(profile->rows, profile->count, sizeof profile->rows[0], costliest_first);
    uint64_t total = 0;
    for (size_t row = 0; row < profile->count; row++) {
        total += profile->rows[row].counters.cycles;
    }
    (void)fprintf(file, "%-44s %12s %6s", "function", "cycles", "share");
    for (int kind = 0; kind < SPUSIM_STALL_MAILBOX; kind++) {
        (void)fprintf(file, " %17s", spusim_cycle_kind_name((enum spusim_cycle_kind)kind));
    }
    (void)fputc('\n', file);
    for (size_t row = 0; row < profile->count && profile->rows[row].counters.cycles > 0; row++) {
        const struct spusim_counters *counters = &profile->rows[row].counters;
        (void)fprintf(file, "%-44s %12" PRIu64 " %5.1f%%", profile->rows[row].name,
                      counters->cycles, 100.0 * (double)counters->cycles / (double)total);
        for (int kind = 0; kind < SPUSIM_STALL_MAILBOX; kind++) {
            (void)fprintf(file, " %17" PRIu64, counters->by_kind[kind]);
        }
        (void)fputc('\n', file);
    }
}
