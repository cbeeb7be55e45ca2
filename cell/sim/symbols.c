/* A program's symbols, and the profile that is kept by function. */
#include <stdlib.h>
#include <string.h>

#include "cell/sim/machine.h"

bool spusim_symbols_init(struct symbols *symbols, size_t count, size_t name_bytes) {
    *symbols = (struct symbols){
        .names = calloc(name_bytes + 1, 1),
        .all = calloc(count + 1, sizeof *symbols->all),
        .functions = calloc(count + 1, sizeof *symbols->functions),
        .function_count = 1,
    };
    if (!symbols->names || !symbols->all || !symbols->functions) {
        spusim_symbols_free(symbols);
        return false;
    }
    symbols->functions[0].name = "(no function)";
    return true;
}

void spusim_symbols_free(struct symbols *symbols) {
    free(symbols->names);
    free(symbols->all);
    free(symbols->functions);
    *symbols = (struct symbols){0};
}

static int by_address(const void *left, const void *right) {
    const struct spusim_function *a = left, *b = right;
    return a->address != b->address ? (a->address > b->address) - (a->address < b->address)
                                    : strcmp(a->name, b->name);
}

void spusim_symbols_sort(struct symbols *symbols) {
    qsort(symbols->functions + 1, symbols->function_count - 1, sizeof *symbols->functions,
          by_address);
}

/* A function of no stated size reaches to the next one. */
struct spusim_function *spusim_function_at(const struct symbols *symbols, uint32_t address,
                                           uint32_t *end) {
    struct spusim_function *functions = symbols->functions;
    size_t low = 0, high = symbols->function_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(functions[middle].address <= address ? &low : &high) = middle;
    }
    uint64_t limit = high < symbols->function_count ? functions[high].address : SPUSIM_STORE_BYTES;
    struct spusim_function *function = &functions[low];
    if (function->size && address - function->address >= function->size) {
        function = functions;
    } else if (function->size) {
        limit = sooner(limit, (uint64_t)function->address + function->size);
    }
    if (end) {
        *end = limit;
    }
    return function;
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
