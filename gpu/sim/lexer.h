/* PTX's tokens. A word keeps its dots, so `ld.global.u32` and `%tid.x` are one each. */
#ifndef GPU_SIM_LEXER_H
#define GPU_SIM_LEXER_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "gpu/sim/program.h"

struct text {
    const char *start;
    int length;
};
/* For "%.*s". */
#define TEXT(text) ((text).length > 120 ? 120 : (text).length), (text).start

static inline bool text_is(struct text text, const char *word) {
    return text.start[0] == word[0] && !strncmp(text.start, word, (size_t)text.length) &&
           !word[text.length];
}

static inline bool text_equal(struct text a, struct text b) {
    return a.length == b.length && !memcmp(a.start, b.start, (size_t)a.length);
}

enum token_kind { TOKEN_END, TOKEN_WORD, TOKEN_NUMBER, TOKEN_STRING, TOKEN_MARK };

/* Copying a lexer saves its position, so that reading can go on from there later. */
struct lexer {
    struct sim_fault *fault;
    enum token_kind kind;
    struct text token;
    uint64_t number;
    uint32_t line;
};

SIM_PRINTF(2) _Noreturn void lex_fail(const struct lexer *lexer, const char *format, ...);

struct lexer lex_start(const char *source, struct sim_fault *fault);
void lex_next(struct lexer *lexer);
bool lex_accept(struct lexer *lexer, const char *token);
void lex_expect(struct lexer *lexer, const char *token);
struct text lex_word(struct lexer *lexer);
/* An integer, perhaps negated. */
uint64_t lex_integer(struct lexer *lexer);
/* An integer from 0 to `most`. */
uint32_t lex_count(struct lexer *lexer, uint32_t most);
void lex_skip_line(struct lexer *lexer);
void lex_skip_statement(struct lexer *lexer);
/* From an opening brace to just after its match. */
void lex_skip_braces(struct lexer *lexer);

/* Reads a name such as `u32`, without its dot. */
bool type_named(struct text name, struct type *type, bool *is_float);

/* `.align 16 .b8 table[4][256]` or `.b32 %r<9>`, after the state space. */
struct declaration {
    struct text name;
    struct type type;
    uint32_t alignment, numbered;
    uint64_t bytes; /* 0 for `name[]` */
};
struct declaration lex_declaration(struct lexer *lexer);
/* The next name of a list, which shares the type of the one before. */
void lex_declarator(struct lexer *lexer, struct declaration *declaration);

#endif
