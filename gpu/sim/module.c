#include "gpu/sim/module.h"

#include <stdlib.h>

const struct function *module_function(const struct module *module, struct text name) {
    for (size_t i = 0; i < module->function_count; i++) {
        if (text_equal(module->functions[i].name, name)) {
            return &module->functions[i];
        }
    }
    return NULL;
}

const struct variable *module_variable(const struct module *module, struct text name) {
    for (size_t i = 0; i < module->variable_count; i++) {
        if (text_equal(module->variables[i].declaration.name, name)) {
            return &module->variables[i];
        }
    }
    return NULL;
}

static void read_function(struct module *module, struct lexer *lexer, bool is_kernel) {
    struct function function = {.header = *lexer, .is_kernel = is_kernel};
    if (lex_accept(lexer, "(")) {
        while (lexer->kind != TOKEN_END && !lex_accept(lexer, ")")) {
            lex_next(lexer);
        }
    }
    function.name = lex_word(lexer);
    while (lexer->kind != TOKEN_END && !text_is(lexer->token, "{")) {
        if (lex_accept(lexer, ".pragma")) {
            lex_skip_statement(lexer);
        } else if (lex_accept(lexer, ";")) {
            return; /* a prototype */
        } else {
            lex_next(lexer);
        }
    }
    if (module_function(module, function.name)) {
        lex_fail(lexer, "`%.*s` is defined twice", TEXT(function.name));
    }
    lex_skip_braces(lexer);
    *SIM_APPEND(lexer->fault, module->functions, module->function_count) = function;
}

/* A number, or the address of an earlier variable. */
static uint64_t read_initial_value(const struct module *module, struct lexer *lexer) {
    if (lexer->kind != TOKEN_WORD) {
        return lex_integer(lexer);
    }
    bool generic = lex_accept(lexer, "generic") && lex_accept(lexer, "(");
    struct text name = lex_word(lexer);
    const struct variable *variable = module_variable(module, name);
    if (!variable || !variable->address) {
        lex_fail(lexer, "`%.*s` is not a global or constant variable", TEXT(name));
    }
    if (generic) {
        lex_expect(lexer, ")");
    }
    return variable->address + (lex_accept(lexer, "+") ? lex_integer(lexer) : 0);
}

static void read_initializer(const struct module *module, struct lexer *lexer,
                             const struct region *region, struct type type) {
    size_t size = (type.bits + 7) / 8, at = 0;
    bool is_list = lex_accept(lexer, "{");
    do {
        uint64_t value = read_initial_value(module, lexer);
        if (at + size > region->size) {
            lex_fail(lexer, "too many initial values");
        }
        for (size_t i = 0; i < size; i++) {
            region->data[at++] = (uint8_t)(value >> 8 * i);
        }
    } while (is_list && lex_accept(lexer, ","));
    if (is_list) {
        lex_expect(lexer, "}");
    }
}

static void read_variable(struct module *module, struct lexer *lexer, enum space space) {
    struct declaration declaration = lex_declaration(lexer);
    struct variable *variable = SIM_APPEND(lexer->fault, module->variables, module->variable_count);
    *variable = (struct variable){.declaration = declaration, .space = space};
    if (space != SPACE_SHARED) {
        if (!declaration.bytes) {
            lex_fail(lexer, "`%.*s` has no size", TEXT(declaration.name));
        }
        variable->address = memory_allocate(module->memory, declaration.bytes);
        if (!variable->address) {
            sim_fail(lexer->fault, SIM_NO_MEMORY, "no device memory is left for `%.*s`",
                     TEXT(declaration.name));
        }
        struct region *region = memory_region(module->memory, variable->address);
        region->constant = space == SPACE_CONST;
        region->in_module = true;
        memset(region->written, 1, region->size); /* PTX starts them as zero */
        if (lex_accept(lexer, "=")) {
            read_initializer(module, lexer, region, declaration.type);
        }
    }
    lex_expect(lexer, ";");
}

static void read_header(struct lexer *lexer) {
    lex_expect(lexer, ".version");
    lex_next(lexer);
    lex_expect(lexer, ".target");
    do {
        lex_word(lexer);
    } while (lex_accept(lexer, ","));
    lex_expect(lexer, ".address_size");
    lex_expect(lexer, "64");
}

static void read_module(struct module *module, struct sim_fault *fault) {
    struct lexer lexer = lex_start(module->source, fault);
    read_header(&lexer);
    while (lexer.kind != TOKEN_END) {
        struct lexer before = lexer;
        struct text word = lex_word(&lexer);
        if (text_is(word, ".entry") || text_is(word, ".func")) {
            read_function(module, &lexer, text_is(word, ".entry"));
        } else if (text_is(word, ".global")) {
            read_variable(module, &lexer, SPACE_GLOBAL);
        } else if (text_is(word, ".const")) {
            read_variable(module, &lexer, SPACE_CONST);
        } else if (text_is(word, ".shared")) {
            read_variable(module, &lexer, SPACE_SHARED);
        } else if (text_is(word, ".file")) {
            lex_skip_line(&lexer);
        } else if (text_is(word, ".pragma")) {
            lex_skip_statement(&lexer);
        } else if (text_is(word, ".section")) {
            lex_word(&lexer);
            lex_skip_braces(&lexer);
        } else if (!text_is(word, ".visible") && !text_is(word, ".extern") &&
                   !text_is(word, ".weak")) {
            lex_fail(&before, "unknown directive `%.*s`", TEXT(word));
        }
    }
}

bool module_load(struct module *module, const char *source, struct memory *memory,
                 struct sim_fault *fault) {
    enum { MAX_SOURCE_BYTES = 256 << 20 };
    *module = (struct module){.memory = memory};
    if (setjmp(fault->escape)) {
        return false;
    }
    size_t length = strnlen(source, MAX_SOURCE_BYTES + 1);
    if (length > MAX_SOURCE_BYTES) {
        sim_fail(fault, SIM_BAD_PTX, "the PTX is larger than 256 MiB");
    }
    module->source = memcpy(sim_allocate(fault, length + 1, 1), source, length);
    read_module(module, fault);
    return true;
}

void module_free(struct module *module) {
    for (size_t i = 0; i < module->variable_count; i++) {
        if (module->variables[i].address) {
            memory_free(module->memory,
                        memory_region(module->memory, module->variables[i].address));
        }
    }
    free(module->variables);
    free(module->functions);
    free(module->source);
}
