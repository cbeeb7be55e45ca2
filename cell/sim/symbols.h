/* A program's symbols, and the profile that is kept by function. */
#ifndef CELL_SIM_SYMBOLS_H
#define CELL_SIM_SYMBOLS_H

#include "cell/sim/spusim.h"

struct symbol {
    const char *name;
    uint32_t address;
};

struct symbols {
    char *names;
    struct symbol *all;
    size_t count;
    struct spusim_function *functions; /* the profile */
    size_t function_count;
};

bool spusim_symbols_init(struct symbols *symbols, size_t count, size_t name_bytes);
void spusim_symbols_sort(struct symbols *symbols);
void spusim_symbols_free(struct symbols *symbols);
/* The profile's row for `address`, and through `end`, if not NULL, where that row's code ends. */
struct spusim_function *spusim_function_at(const struct symbols *symbols, uint32_t address,
                                           uint32_t *end);

#endif
