/* Turns runs of the commoner instructions into x86-64 code with AVX2, which spares a jump for each.
 * A run takes the place of its first op's handler, and ends by calling the next op's. */
#ifndef CELL_SIM_COMPILER_H
#define CELL_SIM_COMPILER_H

#include "cell/sim/core.h"

struct compiler;

/* NULL on another processor, or if the system refuses executable memory. */
struct compiler *spusim_compiler_new(void);
void spusim_compiler_free(struct compiler *compiler);

/* Forgets all code. */
void spusim_compiler_reset(struct compiler *compiler);

/* Improves linked ops as far as there is room. After false, no compiled code may be run. */
bool spusim_compile(struct compiler *compiler, struct op *ops, const uint8_t *mnemonics,
                    size_t count);

#endif
