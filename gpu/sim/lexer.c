#include "gpu/sim/lexer.h"

#include <stdarg.h>
#include <stdio.h>

void lex_fail(const struct lexer *lexer, const char *format, ...) {
    char reason[SIM_FAULT_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    sim_fail(lexer->fault, SIM_BAD_PTX, "PTX line %u: %s", lexer->line, reason);
}

static _Noreturn void fail_expecting(const struct lexer *lexer, const char *wanted) {
    if (lexer->kind == TOKEN_END) {
        lex_fail(lexer, "expected %s, but the text ends", wanted);
    }
    lex_fail(lexer, "expected %s, not `%.*s`", wanted, TEXT(lexer->token));
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_word_part(char c) {
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || is_digit(c) || c == '_' || c == '$' ||
           c == '%' || c == '.';
}

static const char *skip_blanks(struct lexer *lexer, const char *at) {
    for (;;) {
        if (*at == ' ' || (*at >= '\t' && *at <= '\r')) {
            lexer->line += *at++ == '\n';
        } else if (at[0] == '/' && at[1] == '/') {
            at += strcspn(at, "\n");
        } else if (at[0] == '/' && at[1] == '*') {
            const char *end = strstr(at + 2, "*/");
            if (!end) {
                lex_fail(lexer, "a comment never ends");
            }
            for (; at < end + 2; at++) {
                lexer->line += *at == '\n';
            }
        } else {
            return at;
        }
    }
}

/* `0f` and `0d` introduce the bits of a float, which moves may carry. */
static uint64_t number_value(const struct lexer *lexer) {
    const char *at = lexer->token.start, *end = at + lexer->token.length;
    unsigned base = 10;
    end -= end[-1] == 'U';
    if (at[0] == '0' && end - at > 2 && strchr("xXfFdDbB", at[1])) {
        base = (at[1] | 0x20) == 'b' ? 2 : 16;
        at += 2;
    } else if (at[0] == '0') {
        base = 8;
    }
    uint64_t value = 0;
    for (; at < end; at++) {
        unsigned digit = (unsigned)(is_digit(*at) ? *at - '0' : (*at | 0x20) - 'a' + 10);
        if (digit >= base || __builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit, &value)) {
            lex_fail(lexer, "`%.*s` is not a 64-bit integer", TEXT(lexer->token));
        }
    }
    return value;
}

void lex_next(struct lexer *lexer) {
    const char *start = skip_blanks(lexer, lexer->token.start + lexer->token.length), *at = start;
    if (!*at) {
        lexer->kind = TOKEN_END;
    } else if (is_word_part(*at)) {
        lexer->kind = is_digit(*at) ? TOKEN_NUMBER : TOKEN_WORD;
        while (is_word_part(*at) || (at[0] == ':' && at[1] == ':')) {
            at += *at == ':' ? 2 : 1;
        }
    } else if (*at == '"') {
        lexer->kind = TOKEN_STRING;
        at += 1 + strcspn(at + 1, "\"\n");
        if (*at++ != '"') {
            lex_fail(lexer, "a string never ends");
        }
    } else {
        lexer->kind = TOKEN_MARK;
        at++;
    }
    lexer->token = (struct text){start, (int)(at - start)};
}

struct lexer lex_start(const char *source, struct sim_fault *fault) {
    struct lexer lexer = {.fault = fault, .token = {source, 0}, .line = 1};
    lex_next(&lexer);
    return lexer;
}

bool lex_accept(struct lexer *lexer, const char *token) {
    bool found = text_is(lexer->token, token);
    if (found) {
        lex_next(lexer);
    }
    return found;
}

void lex_expect(struct lexer *lexer, const char *token) {
    if (!lex_accept(lexer, token)) {
        char wanted[32];
        snprintf(wanted, sizeof wanted, "`%s`", token);
        fail_expecting(lexer, wanted);
    }
}

struct text lex_word(struct lexer *lexer) {
    struct text word = lexer->token;
    if (lexer->kind != TOKEN_WORD) {
        fail_expecting(lexer, "a name");
    }
    lex_next(lexer);
    return word;
}

uint64_t lex_integer(struct lexer *lexer) {
    bool negated = lex_accept(lexer, "-");
    if (lexer->kind != TOKEN_NUMBER) {
        fail_expecting(lexer, "a number");
    }
    uint64_t value = number_value(lexer);
    lex_next(lexer);
    return negated ? -value : value;
}

uint32_t lex_count(struct lexer *lexer, uint32_t most) {
    uint64_t value = lex_integer(lexer);
    if (value > most) {
        lex_fail(lexer, "a count must be from 0 to %u", most);
    }
    return (uint32_t)value;
}

void lex_skip_line(struct lexer *lexer) {
    lexer->token.length = (int)strcspn(lexer->token.start, "\n");
    lex_next(lexer);
}

void lex_skip_statement(struct lexer *lexer) {
    while (lexer->kind != TOKEN_END && !text_is(lexer->token, ";")) {
        lex_next(lexer);
    }
    lex_expect(lexer, ";");
}

/* Most of a module is only ever skipped, so this does not stop for tokens. */
void lex_skip_braces(struct lexer *lexer) {
    if (!text_is(lexer->token, "{")) {
        fail_expecting(lexer, "`{`");
    }
    const char *at = lexer->token.start + 1;
    for (size_t depth = 1; depth;) {
        at = skip_blanks(lexer, at + strcspn(at, "{}/\"\n"));
        if (!*at) {
            lex_fail(lexer, "expected `}`, but the text ends");
        }
        depth += (size_t)((*at == '{') - (*at == '}'));
        if (*at++ == '"') {
            at += strcspn(at, "\"\n");
            at += *at == '"';
        }
    }
    lexer->token = (struct text){at, 0};
    lex_next(lexer);
}

bool type_named(struct text name, struct type *type, bool *is_float) {
    static const char *const widths[] = {"8", "16", "32", "64"};
    if (text_is(name, "pred")) {
        *type = (struct type){.bits = 1};
        return true;
    }
    if (name.length < 2 || !strchr("busf", name.start[0])) {
        return false;
    }
    for (unsigned i = 0; i < 4; i++) {
        if (text_is((struct text){name.start + 1, name.length - 1}, widths[i])) {
            *type = (struct type){(uint8_t)(8 << i), name.start[0] == 's'};
            *is_float |= name.start[0] == 'f';
            return true;
        }
    }
    return false;
}

void lex_declarator(struct lexer *lexer, struct declaration *declaration) {
    enum { MOST_BYTES = 1 << 30, MOST_REGISTERS = 1 << 22 };
    declaration->name = lex_word(lexer);
    declaration->numbered = 0;
    declaration->bytes = (declaration->type.bits + 7) / 8;
    if (lex_accept(lexer, "<")) {
        declaration->numbered = lex_count(lexer, MOST_REGISTERS);
        lex_expect(lexer, ">");
    }
    while (lex_accept(lexer, "[")) {
        declaration->bytes *= text_is(lexer->token, "]") ? 0 : lex_count(lexer, MOST_BYTES);
        if (declaration->bytes > MOST_BYTES) {
            lex_fail(lexer, "`%.*s` is larger than 1 GiB", TEXT(declaration->name));
        }
        lex_expect(lexer, "]");
    }
}

static uint32_t lex_alignment(struct lexer *lexer) {
    uint32_t alignment = lex_count(lexer, 1 << 16);
    if (!alignment || (alignment & (alignment - 1))) {
        lex_fail(lexer, "an alignment must be a power of two");
    }
    return alignment;
}

struct declaration lex_declaration(struct lexer *lexer) {
    struct declaration declaration = {0};
    bool is_float = false;
    if (lex_accept(lexer, ".align")) {
        declaration.alignment = lex_alignment(lexer);
    }
    struct text word = lexer->token;
    if (word.start[0] != '.' ||
        !type_named((struct text){word.start + 1, word.length - 1}, &declaration.type, &is_float)) {
        fail_expecting(lexer, "a scalar type");
    }
    lex_next(lexer);
    /* What follows, as in `.ptr .global .align 1`, describes what a parameter points to. */
    while (lexer->token.start[0] == '.') {
        lex_next(lexer);
        if (lexer->kind == TOKEN_NUMBER) {
            lex_alignment(lexer);
        }
    }
    if (!declaration.alignment) {
        declaration.alignment = (declaration.type.bits + 7) / 8;
    }
    lex_declarator(lexer, &declaration);
    return declaration;
}
