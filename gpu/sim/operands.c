#include "gpu/sim/decoder.h"

static const struct {
    const char *name;
    uint32_t row;
} special_registers[] = {
    {"%tid.x", ROW_TID},
    {"%tid.y", ROW_TID + 1},
    {"%tid.z", ROW_TID + 2},
    {"%ntid.x", ROW_NTID},
    {"%ntid.y", ROW_NTID + 1},
    {"%ntid.z", ROW_NTID + 2},
    {"%ctaid.x", ROW_CTAID},
    {"%ctaid.y", ROW_CTAID + 1},
    {"%ctaid.z", ROW_CTAID + 2},
    {"%nctaid.x", ROW_NCTAID},
    {"%nctaid.y", ROW_NCTAID + 1},
    {"%nctaid.z", ROW_NCTAID + 2},
    {"%laneid", ROW_LANEID},
    {"%warpid", ROW_WARPID},
    {"%smid", ROW_NONE},
    {"%lanemask_eq", ROW_LANEMASK_EQ},
    {"%lanemask_lt", ROW_LANEMASK_LT},
    {"%lanemask_le", ROW_LANEMASK_LE},
    {"%lanemask_gt", ROW_LANEMASK_GT},
    {"%lanemask_ge", ROW_LANEMASK_GE},
    {"%dynamic_smem_size", ROW_DYNAMIC_SHARED_SIZE},
};

uint32_t decoder_new_rows(struct decoder *decoder, uint32_t count) {
    enum { MAX_DECLARED_ROWS = 1 << 23 };
    uint32_t first = decoder->program->rows;
    if (count > MAX_DECLARED_ROWS - first) {
        lex_fail(&decoder->lexer, "more than %d registers are declared", MAX_DECLARED_ROWS);
    }
    decoder->program->rows += count;
    return first;
}

uint32_t decoder_constant(struct decoder *decoder, uint64_t value) {
    struct program *program = decoder->program;
    if (!value) {
        return ROW_NONE;
    }
    size_t slot = value * UINT64_C(0x9e3779b97f4a7c15) >> 48;
    for (; decoder->constant_slots[slot]; slot = (slot + 1) % CONSTANT_SLOTS) {
        const struct constant *known = &program->constants[decoder->constant_slots[slot] - 1];
        if (known->value == value) {
            return known->row;
        }
    }
    if (program->constant_count == CONSTANT_SLOTS / 2) {
        lex_fail(&decoder->lexer, "more than %d different constants", CONSTANT_SLOTS / 2);
    }
    struct constant constant = {decoder_new_rows(decoder, 2), value};
    *SIM_APPEND(decoder->fault, program->constants, program->constant_count) = constant;
    decoder->constant_slots[slot] = (uint32_t)program->constant_count;
    return constant.row;
}

uint32_t decoder_place_shared(struct decoder *decoder, const struct declaration *declaration) {
    struct program *program = decoder->program;
    uint32_t alignment = declaration->alignment;
    uint32_t packed = (program->shared_bytes + alignment - 1) & -alignment;
    if (packed + declaration->bytes > MAX_STATIC_SHARED) {
        lex_fail(&decoder->lexer, "more than %d bytes of static shared memory", MAX_STATIC_SHARED);
    }
    struct extent extent = {(program->shared_end + SHARED_GAP + alignment - 1) & -alignment,
                            (uint32_t)declaration->bytes};
    *SIM_APPEND(decoder->fault, program->shared, program->shared_count) = extent;
    program->shared_bytes = packed + extent.size;
    program->shared_end = extent.offset + extent.size;
    return extent.offset;
}

/* Whether `name` is the symbol or, for `%r<9>`, one of its registers; and then which. */
static bool symbol_matches(const struct symbol *symbol, struct text name, uint32_t *number) {
    int prefix = symbol->name.length;
    *number = 0;
    if (!symbol->numbered) {
        return text_equal(symbol->name, name);
    }
    if (name.length <= prefix || memcmp(name.start, symbol->name.start, (size_t)prefix) != 0) {
        return false;
    }
    for (int i = prefix; i < name.length; i++) {
        unsigned digit = (unsigned)(name.start[i] - '0');
        *number = *number * 10 + digit;
        if (digit > 9 || *number >= symbol->numbered) {
            return false;
        }
    }
    return true;
}

static struct symbol module_symbol(struct decoder *decoder, const struct variable *variable) {
    struct symbol symbol = {
        .kind = SYMBOL_VARIABLE, .space = variable->space, .address = variable->address};
    if (variable->space == SPACE_SHARED && !variable->declaration.bytes) {
        symbol.is_dynamic_shared = true;
    } else if (variable->space == SPACE_SHARED) {
        uint32_t *address = &decoder->shared_address[variable - decoder->module->variables];
        if (!*address) {
            *address = decoder_place_shared(decoder, &variable->declaration);
        }
        symbol.address = *address;
    }
    return symbol;
}

struct symbol decoder_lookup(struct decoder *decoder, struct text name) {
    for (size_t i = decoder->symbol_count; i-- > decoder->first_visible;) {
        uint32_t number;
        if (symbol_matches(&decoder->symbols[i], name, &number)) {
            struct symbol symbol = decoder->symbols[i];
            symbol.row += number * (symbol.bits == 64 ? 2 : 1);
            symbol.numbered = 0;
            return symbol;
        }
    }
    for (size_t i = 0; i < sizeof special_registers / sizeof *special_registers; i++) {
        if (text_is(name, special_registers[i].name)) {
            return (struct symbol){.row = special_registers[i].row, .bits = 32};
        }
    }
    const struct variable *variable = module_variable(decoder->module, name);
    if (!variable) {
        lex_fail(&decoder->lexer, "`%.*s` is not declared, or not supported", TEXT(name));
    }
    return module_symbol(decoder, variable);
}

void decoder_use_label(struct decoder *decoder, struct text name, bool in_table) {
    struct program *program = decoder->program;
    *SIM_APPEND(decoder->fault, decoder->uses, decoder->use_count) =
        (struct label){.name = name,
                       .index = (uint32_t)(in_table ? program->jump_count : program->length),
                       .line = decoder->lexer.line,
                       .in_table = in_table};
}

static uint64_t decode_displacement(struct lexer *lexer) {
    return lex_accept(lexer, "+") || text_is(lexer->token, "-") ? lex_integer(lexer) : 0;
}

struct operand decode_source(struct decoder *decoder) {
    struct lexer *lexer = &decoder->lexer;
    if (lex_accept(lexer, "WARP_SZ")) {
        return (struct operand){.row = decoder_constant(decoder, LANES)};
    }
    if (lexer->kind != TOKEN_WORD) {
        return (struct operand){.row = decoder_constant(decoder, lex_integer(lexer))};
    }
    struct symbol symbol = decoder_lookup(decoder, lex_word(lexer));
    if (symbol.kind == SYMBOL_REGISTER) {
        return (struct operand){symbol.row, symbol.bits};
    }
    if (symbol.is_dynamic_shared) {
        return (struct operand){.row = ROW_DYNAMIC_SHARED};
    }
    uint64_t address = symbol.address + decode_displacement(lexer);
    return (struct operand){.row = decoder_constant(decoder, address)};
}

struct operand decode_destination(struct decoder *decoder) {
    struct text name = lex_word(&decoder->lexer);
    if (text_is(name, "_")) {
        return (struct operand){.row = ROW_SINK};
    }
    struct symbol symbol = decoder_lookup(decoder, name);
    if (symbol.kind != SYMBOL_REGISTER || symbol.row < FIXED_ROWS) {
        lex_fail(&decoder->lexer, "`%.*s` cannot be written", TEXT(name));
    }
    return (struct operand){symbol.row, symbol.bits};
}

void decode_address(struct decoder *decoder, struct instruction *instruction) {
    struct lexer *lexer = &decoder->lexer;
    uint64_t offset = 0;
    lex_expect(lexer, "[");
    if (lexer->kind != TOKEN_WORD) {
        offset = lex_integer(lexer);
        instruction->wide_in |= 1;
    } else {
        struct text name = lex_word(lexer);
        struct symbol symbol = decoder_lookup(decoder, name);
        if (symbol.kind == SYMBOL_REGISTER) {
            if (symbol.bits < 32) {
                lex_fail(lexer, "`%.*s` is too narrow for an address", TEXT(name));
            }
            instruction->in[0] = symbol.row;
            instruction->wide_in |= symbol.bits == 64;
        } else {
            bool is_argument = instruction->space == SPACE_PARAM && symbol.space == SPACE_LOCAL;
            if (instruction->space != SPACE_GENERIC && instruction->space != symbol.space &&
                !is_argument) {
                lex_fail(lexer, "`%.*s` is in another state space", TEXT(name));
            }
            instruction->space = symbol.space;
            instruction->in[0] = symbol.is_dynamic_shared ? ROW_DYNAMIC_SHARED : ROW_NONE;
            instruction->wide_in |= 1;
            offset = symbol.address;
        }
    }
    instruction->offset = (int64_t)(offset + decode_displacement(lexer));
    lex_expect(lexer, "]");
}
