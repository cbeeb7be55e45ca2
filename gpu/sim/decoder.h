/* Decodes a kernel into a program. body.c reads declarations, labels and calls, and hands each
 * instruction to instructions.c. Both resolve names with operands.c. prepare.c runs last. */
#ifndef GPU_SIM_DECODER_H
#define GPU_SIM_DECODER_H

#include "gpu/sim/module.h"

/* On failure this gives false and fills `fault`; the program must still be freed. */
bool decode_kernel(const struct module *module, const char *kernel, struct program *program,
                   struct sim_fault *fault);

enum symbol_kind { SYMBOL_REGISTER, SYMBOL_VARIABLE };

struct symbol {
    struct text name;
    enum symbol_kind kind;
    uint32_t row, numbered; /* `%r<9>` is nine registers from this row on */
    uint8_t bits;
    enum space space; /* a function's parameters are local */
    uint64_t address;
    bool is_dynamic_shared;
};

/* A label, or a use of one that is not resolved yet. */
struct label {
    struct text name;
    uint32_t index, line; /* of an instruction, or in the jump table */
    uint32_t targets;     /* if not 0, this names a list of branch targets */
    bool in_table;
};

struct decoder {
    const struct module *module;
    struct program *program;
    struct sim_fault *fault;
    struct lexer lexer;
    struct symbol *symbols;
    struct label *labels, *uses;
    size_t symbol_count, label_count, use_count;
    size_t first_visible;     /* a function cannot see its caller's symbols */
    uint32_t *shared_address; /* of each of the module's variables; 0 until it is used */
    uint32_t *constant_slots; /* a hash table of 1 + the index in program->constants */
    unsigned depth, call_depth;
    enum { CARRY_UNKNOWN, CARRY_OF_SUM, CARRY_OF_DIFFERENCE } carry;
};

enum { CONSTANT_SLOTS = 1 << 16 };

struct operand {
    uint32_t row;
    uint8_t bits; /* of a register; 0 for a constant, which suits any width */
};

uint32_t decoder_new_rows(struct decoder *decoder, uint32_t count);
uint32_t decoder_constant(struct decoder *decoder, uint64_t value);
uint32_t decoder_place_shared(struct decoder *decoder, const struct declaration *declaration);
struct symbol decoder_lookup(struct decoder *decoder, struct text name);
/* Makes the next instruction, or the next entry of the jump table, lead to a label. */
void decoder_use_label(struct decoder *decoder, struct text name, bool in_table);

struct operand decode_source(struct decoder *decoder);
struct operand decode_destination(struct decoder *decoder);
/* `[base+offset]`, into the first input. */
void decode_address(struct decoder *decoder, struct instruction *instruction);
/* What follows a mnemonic, up to the semicolon. `instruction` comes with its guard and line. */
void decode_instruction(struct decoder *decoder, struct text mnemonic,
                        struct instruction *instruction);

/* Finds the basic blocks, packs the registers into few rows and chooses the quick forms. */
void program_prepare(struct program *program, struct sim_fault *fault);

#endif
