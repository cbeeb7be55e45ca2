/* Threaded code: a handler for each computing instruction, and link_handlers to choose them. */
#ifndef CELL_SIM_HANDLERS_H
#define CELL_SIM_HANDLERS_H

#include "cell/sim/semantics.h"

/* The call is a jump in an optimised build. In any other, a block's length bounds the depth. */
#define HANDLER(name, ...)                                                                         \
    static TARGET void run_##name(struct core *core, const struct op *op) {                        \
        if (do_##name(core, op)) {                                                                 \
            op[1].run(core, op + 1);                                                               \
        }                                                                                          \
    }
COMPUTING_INSTRUCTIONS(HANDLER)

static void end_of_chain(struct core *core, const struct op *op) {
    (void)core;
    (void)op;
}

#define ENTRY(name, ...) [IS_##name] = run_##name,
static handler *const handlers[MNEMONICS] = {COMPUTING_INSTRUCTIONS(ENTRY)};

static void link_handlers(struct op *ops, const uint8_t *mnemonics, size_t count) {
    for (size_t i = 0; i < count; i++) {
        ops[i].run = handlers[mnemonics[i]];
    }
    ops[count].run = end_of_chain;
}

#endif
