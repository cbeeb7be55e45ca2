/* Analyses a decoded kernel and puts it in the form that runs fastest. */
#include <stdlib.h>

#include "gpu/sim/decoder.h"
#include "gpu/sim/quick.h"

enum { MAX_ROWS = UINT16_MAX, FAR = INT32_MAX };

static bool transfers_control(const struct instruction *instruction) {
    return instruction->opcode >= OP_BRA;
}

static size_t target_count(const struct instruction *instruction) {
    return instruction->opcode == OP_BRX ? (size_t)instruction->offset
                                         : instruction->opcode == OP_BRA;
}

static uint32_t target(const struct program *program, const struct instruction *instruction,
                       size_t which) {
    return instruction->opcode == OP_BRX ? program->jump_table[instruction->target + which]
                                         : instruction->target;
}

static void find_blocks_and_runs(struct program *program) {
    struct instruction *code = program->code;
    for (size_t i = 0; i + 1 < program->length; i++) {
        for (size_t k = 0; k < target_count(&code[i]); k++) {
            code[target(program, &code[i], k)].flags |= LEADER;
        }
        if (transfers_control(&code[i])) {
            code[i + 1].flags |= LEADER;
        }
    }
    for (size_t i = 0, head = 0; i < program->length; i++) {
        bool continues = code[i].opcode <= LAST_LANE_OPCODE &&
                         code[head].opcode <= LAST_LANE_OPCODE && !(code[i].flags & LEADER) &&
                         !code[i].guard && !code[head].guard;
        head = continues ? head : i;
        code[head].run++;
    }
}

static bool may_write_shared(const struct instruction *instruction) {
    return (instruction->opcode == OP_ST || instruction->opcode == OP_ATOM) &&
           (instruction->space == SPACE_SHARED || instruction->space == SPACE_GENERIC);
}

static bool inherit(struct instruction *instruction, const struct instruction *successor) {
    bool stops_block = instruction->opcode == OP_BAR && !instruction->in[1] &&
                       !instruction->guard && !(instruction->flags & ARRIVE_ONLY);
    uint16_t gained = stops_block ? 0 : successor->flags & ~instruction->flags & MAY_STORE_SHARED;
    bool is_nearer = successor->distance + 1 < instruction->distance;
    instruction->flags |= gained;
    if (is_nearer) {
        instruction->distance = successor->distance + 1;
    }
    return gained || is_nearer;
}

/* Works out `distance` and MAY_STORE_SHARED, backwards, until they settle. */
static void look_ahead(struct program *program) {
    struct instruction *code = program->code;
    for (size_t i = 0; i < program->length; i++) {
        code[i].distance = code[i].opcode == OP_EXIT ? 1 : FAR;
        if (may_write_shared(&code[i])) {
            code[i].flags |= MAY_STORE_SHARED;
            program->shared_store_sizes |= code[i].type.bits / 8U * code[i].elements;
        }
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = program->length - 1; i--;) {
            if (!transfers_control(&code[i]) || code[i].guard) {
                changed |= inherit(&code[i], &code[i + 1]);
            }
            for (size_t k = 0; k < target_count(&code[i]); k++) {
                changed |= inherit(&code[i], &code[target(program, &code[i], k)]);
            }
        }
    }
}

/* nvcc names a new register for nearly every result, far more than a cache holds. Those that live
 * within one basic block take turns with a few rows. */
struct lifetime {
    uint32_t row, last; /* `last` is 1 + the index of the last use, or 0 for none */
    uint32_t constant;  /* the row of the constant that it always holds, if any */
    uint32_t writes;
    bool is_wide, is_temporary;
};

struct packing {
    struct lifetime *lifetimes;
    uint32_t rows;
    uint32_t free_list[2]; /* by width, linked through `next_free` */
    uint32_t *next_free;
};

/* nvcc moves a constant into a register wherever inline assembly wants one, and the quick forms
 * need to see it. Such a move is still counted, but does nothing. */
static void propagate_constants(struct program *program, struct lifetime *lifetimes) {
    struct instruction *code = program->code, *end = code + program->length;
    for (size_t i = 0; i < program->constant_count; i++) {
        lifetimes[program->constants[i].row].constant = program->constants[i].row;
    }
    for (const struct instruction *instruction = code; instruction < end; instruction++) {
        for (unsigned k = 0; k < MAX_OUTPUTS; k++) {
            lifetimes[instruction->out[k]].writes++;
        }
    }
    for (struct instruction *move = code; move < end; move++) {
        struct lifetime *result = &lifetimes[move->out[0]];
        if (move->opcode == OP_MOV && !move->guard && move->type.bits >= 32 &&
            result->writes == 1 && lifetimes[move->in[0]].constant) {
            result->constant = lifetimes[move->in[0]].constant;
            move->opcode = OP_NOP;
            move->out[0] = move->in[0] = ROW_NONE;
        }
    }
    for (struct instruction *instruction = code; instruction < end; instruction++) {
        for (unsigned k = 0; k < MAX_INPUTS; k++) {
            uint32_t constant = lifetimes[instruction->in[k]].constant;
            instruction->in[k] = constant ? constant : instruction->in[k];
        }
    }
}

static void note_use(struct lifetime *lifetime, uint32_t index, uint32_t block_start, bool is_wide,
                     bool overwrites) {
    lifetime->is_temporary =
        lifetime->last ? lifetime->is_temporary && lifetime->last > block_start : overwrites;
    lifetime->last = index + 1;
    lifetime->is_wide |= is_wide;
}

static void find_lifetimes(const struct program *program, struct lifetime *lifetimes) {
    for (uint32_t i = 0, start = 0; i < program->length; i++) {
        const struct instruction *instruction = &program->code[i];
        start = instruction->flags & LEADER ? i : start;
        note_use(&lifetimes[instruction->guard], i, start, false, false);
        for (unsigned k = 0; k < MAX_INPUTS; k++) {
            note_use(&lifetimes[instruction->in[k]], i, start, instruction->wide_in >> k & 1,
                     false);
        }
        for (unsigned k = 0; k < MAX_OUTPUTS; k++) {
            note_use(&lifetimes[instruction->out[k]], i, start, instruction->wide_out >> k & 1,
                     !instruction->guard);
        }
    }
}

static uint32_t assign_row(struct packing *packing, uint32_t declared) {
    struct lifetime *lifetime = &packing->lifetimes[declared];
    uint32_t *free_list = &packing->free_list[lifetime->is_wide];
    if (declared < FIXED_ROWS) {
        return declared;
    }
    if (!lifetime->row && lifetime->is_temporary && *free_list) {
        lifetime->row = *free_list;
        *free_list = packing->next_free[*free_list];
    } else if (!lifetime->row) {
        lifetime->row = packing->rows;
        packing->rows += 1 + lifetime->is_wide;
    }
    return lifetime->row;
}

/* Renames the operands, and then frees the rows that this instruction is the last to use. */
static void rename_operands(struct packing *packing, uint32_t *operands, unsigned count,
                            uint32_t index) {
    uint32_t declared[MAX_INPUTS];
    for (unsigned k = 0; k < count; k++) {
        declared[k] = operands[k];
        operands[k] = assign_row(packing, declared[k]);
    }
    for (unsigned k = 0; k < count; k++) {
        struct lifetime *lifetime = &packing->lifetimes[declared[k]];
        if (declared[k] >= FIXED_ROWS && lifetime->is_temporary && lifetime->last == index + 1) {
            lifetime->is_temporary = false;
            packing->next_free[lifetime->row] = packing->free_list[lifetime->is_wide];
            packing->free_list[lifetime->is_wide] = lifetime->row;
        }
    }
}

static bool writes(const struct instruction *instruction, uint32_t declared) {
    for (unsigned k = 0; k < MAX_OUTPUTS; k++) {
        if (instruction->out[k] == declared) {
            return true;
        }
    }
    return false;
}

static void pack_rows(struct program *program, struct packing *packing) {
    propagate_constants(program, packing->lifetimes);
    find_lifetimes(program, packing->lifetimes);
    for (size_t i = 0; i < program->constant_count; i++) {
        packing->lifetimes[program->constants[i].row].is_wide = true;
        program->constants[i].row = assign_row(packing, program->constants[i].row);
    }
    for (uint32_t i = 0; i < program->length; i++) {
        struct instruction *instruction = &program->code[i];
        /* An input that is also an output must keep its row until the outputs have theirs. */
        for (unsigned k = 0; k <= MAX_INPUTS; k++) {
            uint32_t *input = k < MAX_INPUTS ? &instruction->in[k] : &instruction->guard;
            if (writes(instruction, *input)) {
                *input = assign_row(packing, *input);
            } else {
                rename_operands(packing, input, 1, i);
            }
        }
        rename_operands(packing, instruction->out, MAX_OUTPUTS, i);
    }
    program->rows = packing->rows;
}

void program_prepare(struct program *program, struct sim_fault *fault) {
    find_blocks_and_runs(program);
    look_ahead(program);
    program->quick = sim_allocate(fault, program->length, sizeof *program->quick);
    struct packing packing = {.lifetimes = calloc(program->rows, sizeof *packing.lifetimes),
                              .next_free = calloc(program->rows, sizeof *packing.next_free),
                              .rows = FIXED_ROWS};
    bool has_memory = packing.lifetimes && packing.next_free;
    if (has_memory) {
        pack_rows(program, &packing);
    }
    free(packing.lifetimes);
    free(packing.next_free);
    if (!has_memory) {
        sim_fail(fault, SIM_NO_MEMORY, "the simulator ran out of host memory");
    }
    if (program->rows > MAX_ROWS) {
        sim_fail(fault, SIM_BAD_PTX, "`%s` needs more than %d registers and constants at once",
                 program->name, MAX_ROWS);
    }
    uint32_t *constant_at_row = sim_allocate(fault, program->rows, sizeof *constant_at_row);
    for (uint32_t i = 0; i < program->constant_count; i++) {
        constant_at_row[program->constants[i].row] = i + 1;
    }
    for (size_t i = 0; i < program->length; i++) {
        program->quick[i] = quick_choose(program, &program->code[i], constant_at_row);
    }
    free(constant_at_row);
}
