#include "cell/sim/symbols.h"

#include <stdlib.h>
#include <string.h>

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
    } else if (function->size && (uint64_t)function->address + function->size < limit) {
        limit = (uint64_t)function->address + function->size;
    }
    if (end) {
        *end = limit;
    }
    return function;
}
