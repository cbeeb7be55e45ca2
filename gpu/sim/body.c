/* Decodes a kernel's scopes, declarations and labels. A call decodes its callee in place, which
 * leaves the interpreter no stack to keep. */
#include <stdlib.h>

#include "gpu/sim/decoder.h"

enum { MAX_INSTRUCTIONS = 1 << 21, MAX_DEPTH = 128, MAX_CALL_DEPTH = 16, MAX_ARGUMENTS = 64 };

/* No label of the source can have this name. */
static const struct text return_label = {"(return)", 8};

static void decode_scope(struct decoder *decoder);

static void emit(struct decoder *decoder, const struct instruction *instruction) {
    struct program *program = decoder->program;
    if (program->length == MAX_INSTRUCTIONS) {
        lex_fail(&decoder->lexer, "the kernel has more than %d instructions", MAX_INSTRUCTIONS);
    }
    *SIM_APPEND(decoder->fault, program->code, program->length) = *instruction;
}

static void add_symbol(struct decoder *decoder, struct symbol symbol) {
    *SIM_APPEND(decoder->fault, decoder->symbols, decoder->symbol_count) = symbol;
}

static void define_label(struct decoder *decoder, struct text name, uint32_t line) {
    struct program *program = decoder->program;
    struct lexer *lexer = &decoder->lexer;
    struct label label = {.name = name, .index = (uint32_t)program->length, .line = line};
    if (lex_accept(lexer, ".branchtargets")) {
        label.index = (uint32_t)program->jump_count;
        do {
            decoder_use_label(decoder, lex_word(lexer), true);
            *SIM_APPEND(decoder->fault, program->jump_table, program->jump_count) = 0;
            label.targets++;
        } while (lex_accept(lexer, ","));
        lex_expect(lexer, ";");
    }
    *SIM_APPEND(decoder->fault, decoder->labels, decoder->label_count) = label;
    decoder->carry = CARRY_UNKNOWN;
}

static int compare_labels(const void *left, const void *right) {
    struct text a = ((const struct label *)left)->name, b = ((const struct label *)right)->name;
    return a.length != b.length ? a.length - b.length : memcmp(a.start, b.start, (size_t)a.length);
}

static void resolve_use(struct decoder *decoder, const struct label *use,
                        const struct label *label) {
    struct program *program = decoder->program;
    bool wants_list = !use->in_table && program->code[use->index].opcode == OP_BRX;
    if (wants_list != (label->targets != 0)) {
        sim_fail(decoder->fault, SIM_BAD_PTX, "PTX line %u: `%.*s` is the wrong kind of label",
                 use->line, TEXT(use->name));
    }
    if (use->in_table) {
        program->jump_table[use->index] = label->index;
    } else {
        program->code[use->index].target = label->index;
        program->code[use->index].offset = label->targets;
    }
}

/* Resolves the uses of a scope's labels, and then forgets those labels. The remaining uses are left
 * for the enclosing scope. */
static void resolve_labels(struct decoder *decoder, size_t first_label, size_t first_use) {
    size_t count = decoder->label_count - first_label, kept = first_use;
    if (!count) {
        return;
    }
    struct label *labels = decoder->labels + first_label;
    qsort(labels, count, sizeof *labels, compare_labels);
    for (size_t i = 1; i < count; i++) {
        if (!compare_labels(&labels[i - 1], &labels[i])) {
            sim_fail(decoder->fault, SIM_BAD_PTX, "PTX line %u: `%.*s` is defined twice",
                     labels[i].line, TEXT(labels[i].name));
        }
    }
    for (size_t i = first_use; i < decoder->use_count; i++) {
        const struct label *use = &decoder->uses[i];
        const struct label *label = bsearch(use, labels, count, sizeof *labels, compare_labels);
        if (label) {
            resolve_use(decoder, use, label);
        } else {
            decoder->uses[kept++] = *use;
        }
    }
    decoder->use_count = kept;
    decoder->label_count = first_label;
}

static uint32_t place(struct decoder *decoder, uint32_t *end, const struct declaration *declaration,
                      uint32_t limit, const char *what) {
    uint32_t offset = (*end + declaration->alignment - 1) & -declaration->alignment;
    if (offset + declaration->bytes > limit) {
        lex_fail(&decoder->lexer, "more than %u bytes of %s", limit, what);
    }
    *end = offset + (uint32_t)declaration->bytes;
    return offset;
}

static void declare(struct decoder *decoder, struct text space, const struct declaration *what) {
    struct symbol symbol = {.name = what->name, .kind = SYMBOL_VARIABLE};
    if (text_is(space, ".reg")) {
        symbol.kind = SYMBOL_REGISTER;
        symbol.bits = what->type.bits;
        symbol.numbered = what->numbered;
        symbol.row = decoder_new_rows(decoder, (what->numbered ? what->numbered : 1) *
                                                   (symbol.bits == 64 ? 2 : 1));
    } else if (text_is(space, ".shared")) {
        symbol.space = SPACE_SHARED;
        symbol.address = decoder_place_shared(decoder, what);
    } else {
        symbol.space = SPACE_LOCAL;
        symbol.address =
            place(decoder, &decoder->program->local_bytes, what, MAX_LOCAL_BYTES, "local memory");
    }
    add_symbol(decoder, symbol);
}

static void decode_directive(struct decoder *decoder) {
    struct lexer *lexer = &decoder->lexer;
    struct text word = lexer->token;
    if (text_is(word, ".loc")) {
        lex_skip_line(lexer);
    } else if (text_is(word, ".pragma")) {
        lex_skip_statement(lexer);
    } else if (lex_accept(lexer, ".reg") || lex_accept(lexer, ".shared") ||
               lex_accept(lexer, ".local") || lex_accept(lexer, ".param")) {
        struct declaration declaration = lex_declaration(lexer);
        declare(decoder, word, &declaration);
        while (lex_accept(lexer, ",")) {
            lex_declarator(lexer, &declaration);
            declare(decoder, word, &declaration);
        }
        lex_expect(lexer, ";");
    } else {
        lex_fail(lexer, "unknown directive `%.*s`", TEXT(word));
    }
}

/* The body, with the attributes that come before it. */
static void decode_function(struct decoder *decoder) {
    struct lexer *lexer = &decoder->lexer;
    size_t first_label = decoder->label_count, first_use = decoder->use_count;
    while (lexer->kind != TOKEN_END && !text_is(lexer->token, "{")) {
        uint32_t extent[3] = {1, 1, 1};
        bool is_exact = text_is(lexer->token, ".reqntid");
        bool is_bound = is_exact || text_is(lexer->token, ".maxntid");
        lex_next(lexer);
        for (int i = 0; is_bound && i < 3 && (!i || lex_accept(lexer, ",")); i++) {
            extent[i] = lex_count(lexer, MAX_BLOCK_THREADS);
        }
        if (is_exact) {
            memcpy(decoder->program->required_threads, extent, sizeof extent);
        } else if (is_bound) {
            decoder->program->max_threads = extent[0] * extent[1] * extent[2];
        }
    }
    decode_scope(decoder);
    define_label(decoder, return_label, lexer->line);
    resolve_labels(decoder, first_label, first_use);
    if (decoder->use_count > first_use) {
        const struct label *use = &decoder->uses[first_use];
        sim_fail(decoder->fault, SIM_BAD_PTX, "PTX line %u: there is no label `%.*s`", use->line,
                 TEXT(use->name));
    }
}

struct arguments {
    struct symbol symbols[MAX_ARGUMENTS];
    size_t count, bound;
};

static void read_arguments(struct decoder *decoder, struct arguments *arguments) {
    struct lexer *lexer = &decoder->lexer;
    for (bool first = true; !lex_accept(lexer, ")"); first = false) {
        if (!first) {
            lex_expect(lexer, ",");
        }
        struct symbol symbol = decoder_lookup(decoder, lex_word(lexer));
        if (symbol.space != SPACE_LOCAL || arguments->count == MAX_ARGUMENTS) {
            lex_fail(lexer, "a call takes up to %d .param variables", MAX_ARGUMENTS);
        }
        arguments->symbols[arguments->count++] = symbol;
    }
}

/* The callee's parameters become other names for the caller's. */
static void bind_parameters(struct decoder *decoder, struct arguments *arguments) {
    struct lexer *lexer = &decoder->lexer;
    if (!lex_accept(lexer, "(") || lex_accept(lexer, ")")) {
        return;
    }
    do {
        lex_expect(lexer, ".param");
        struct text name = lex_declaration(lexer).name;
        if (arguments->bound < arguments->count) {
            arguments->symbols[arguments->bound].name = name;
            add_symbol(decoder, arguments->symbols[arguments->bound]);
        }
        arguments->bound++;
    } while (lex_accept(lexer, ","));
    lex_expect(lexer, ")");
}

static void decode_call(struct decoder *decoder, struct instruction *call) {
    struct lexer *lexer = &decoder->lexer;
    struct arguments arguments = {.count = 0};
    if (lex_accept(lexer, "(")) {
        read_arguments(decoder, &arguments);
        lex_expect(lexer, ",");
    }
    struct text name = lex_word(lexer);
    const struct function *callee = module_function(decoder->module, name);
    if (!callee || callee->is_kernel) {
        lex_fail(lexer, "`%.*s` is not a device function of this module", TEXT(name));
    }
    if (lex_accept(lexer, ",")) {
        lex_expect(lexer, "(");
        read_arguments(decoder, &arguments);
    }
    if (decoder->call_depth == MAX_CALL_DEPTH) {
        lex_fail(lexer, "calls are recursive, or more than %d deep", MAX_CALL_DEPTH);
    }

    /* A guarded call is a branch around the body. */
    size_t position = decoder->program->length;
    call->opcode = call->guard ? OP_BRA : OP_NOP;
    call->flags ^= NEGATED_GUARD;
    emit(decoder, call);

    struct lexer caller = *lexer;
    size_t first_visible = decoder->first_visible, symbol_count = decoder->symbol_count;
    *lexer = callee->header;
    lexer->fault = decoder->fault;
    decoder->first_visible = symbol_count;
    bind_parameters(decoder, &arguments);
    lex_word(lexer);
    bind_parameters(decoder, &arguments);
    if (arguments.bound != arguments.count) {
        lex_fail(&caller, "the call does not match the parameters of `%.*s`", TEXT(name));
    }
    decoder->call_depth++;
    decode_function(decoder);
    decoder->call_depth--;
    decoder->first_visible = first_visible;
    decoder->symbol_count = symbol_count;
    decoder->program->code[position].target = (uint32_t)decoder->program->length;
    *lexer = caller;
}

static void decode_statement(struct decoder *decoder) {
    struct lexer *lexer = &decoder->lexer;
    struct instruction instruction = {.line = lexer->line, .class = PTXSIM_CONTROL};
    if (lex_accept(lexer, "@")) {
        instruction.flags = lex_accept(lexer, "!") ? NEGATED_GUARD : 0;
        struct operand guard = decode_source(decoder);
        if (guard.bits != 1) {
            lex_fail(lexer, "a guard must be a predicate");
        }
        instruction.guard = guard.row;
    }
    struct text word = lex_word(lexer);
    if (!instruction.guard && lex_accept(lexer, ":")) {
        define_label(decoder, word, instruction.line);
        return;
    }
    if (text_is(word, "call") || text_is(word, "call.uni")) {
        decode_call(decoder, &instruction);
    } else if (text_is(word, "ret") || text_is(word, "ret.uni")) {
        instruction.opcode = decoder->call_depth ? OP_BRA : OP_EXIT;
        if (decoder->call_depth) {
            decoder_use_label(decoder, return_label, false);
        }
        emit(decoder, &instruction);
    } else {
        decode_instruction(decoder, word, &instruction);
        emit(decoder, &instruction);
    }
    lex_expect(lexer, ";");
}

static void decode_scope(struct decoder *decoder) {
    struct lexer *lexer = &decoder->lexer;
    size_t symbols = decoder->symbol_count, labels = decoder->label_count,
           uses = decoder->use_count;
    if (++decoder->depth > MAX_DEPTH) {
        lex_fail(lexer, "braces are more than %d deep", MAX_DEPTH);
    }
    lex_expect(lexer, "{");
    while (!lex_accept(lexer, "}")) {
        if (text_is(lexer->token, "{")) {
            decode_scope(decoder);
        } else if (lexer->token.start[0] == '.') {
            decode_directive(decoder);
        } else if (!lex_accept(lexer, ";")) {
            decode_statement(decoder);
        }
    }
    resolve_labels(decoder, labels, uses);
    decoder->symbol_count = symbols;
    decoder->depth--;
}

static void decode_kernel_parameters(struct decoder *decoder) {
    struct lexer *lexer = &decoder->lexer;
    struct program *program = decoder->program;
    if (!lex_accept(lexer, "(") || lex_accept(lexer, ")")) {
        return;
    }
    do {
        lex_expect(lexer, ".param");
        struct declaration declaration = lex_declaration(lexer);
        uint32_t offset = place(decoder, &program->parameter_bytes, &declaration,
                                MAX_PARAMETER_BYTES, "parameters");
        *SIM_APPEND(decoder->fault, program->parameters, program->parameter_count) =
            (struct extent){offset, (uint32_t)declaration.bytes};
        add_symbol(decoder, (struct symbol){.name = declaration.name,
                                            .kind = SYMBOL_VARIABLE,
                                            .space = SPACE_PARAM,
                                            .address = offset});
    } while (lex_accept(lexer, ","));
    lex_expect(lexer, ")");
}

static bool try_to_decode(struct decoder *decoder, const char *name) {
    struct sim_fault *fault = decoder->fault;
    if (setjmp(fault->escape)) {
        return false;
    }
    size_t length = strlen(name);
    const struct function *kernel =
        module_function(decoder->module, (struct text){name, (int)length});
    if (!kernel || !kernel->is_kernel) {
        sim_fail(fault, SIM_NOT_FOUND, "the module has no kernel `%s`", name);
    }
    decoder->program->name = memcpy(sim_allocate(fault, length + 1, 1), name, length);
    decoder->constant_slots = sim_allocate(fault, CONSTANT_SLOTS, sizeof(uint32_t));
    decoder->shared_address =
        sim_allocate(fault, decoder->module->variable_count, sizeof(uint32_t));
    decoder->lexer = kernel->header;
    decoder->lexer.fault = fault;
    lex_word(&decoder->lexer);
    decode_kernel_parameters(decoder);
    decode_function(decoder);
    emit(decoder, &(struct instruction){
                      .opcode = OP_EXIT, .class = PTXSIM_CONTROL, .line = decoder->lexer.line});
    program_prepare(decoder->program, fault);
    return true;
}

bool decode_kernel(const struct module *module, const char *kernel, struct program *program,
                   struct sim_fault *fault) {
    struct decoder decoder = {.module = module, .program = program, .fault = fault};
    *program = (struct program){.rows = FIXED_ROWS, .max_threads = MAX_BLOCK_THREADS};
    bool decoded = try_to_decode(&decoder, kernel);
    free(decoder.symbols);
    free(decoder.labels);
    free(decoder.uses);
    free(decoder.shared_address);
    free(decoder.constant_slots);
    return decoded;
}
