/* The command that starts a worker: --via and --worker. */
#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "harness/cli/session.h"
#include "harness/util/file.h"

/* Copies one word to `word` and returns the rest, or NULL if a quote is left open. */
static const char *cut_word(const char *text, char *word) {
    char quote = '\0';
    for (; *text && (quote || !isspace((unsigned char)*text)); text++) {
        if (*text == quote) {
            quote = '\0';
        } else if (!quote && (*text == '\'' || *text == '"')) {
            quote = *text;
        } else {
            text += *text == '\\' && quote != '\'' && text[1];
            *word++ = *text;
        }
    }
    return quote ? NULL : text;
}

static bool is_emulator(const char *program) {
    static const char *const patterns[] = {"qemu-*", "valgrind*", "sde", "sde64", "oclgrind"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if (fnmatch(patterns[i], program, 0) == 0) {
            return true;
        }
    }
    return false;
}

/* ssh hands its arguments to a shell, where a path must stay one word. */
static const char *shell_quoted(struct arena *arena, const char *path) {
    char *quoted = arena_alloc(arena, strlen(path) + 1, 2), *end = quoted;
    for (; *path; path++) {
        if (!isalnum((unsigned char)*path) && !strchr("/._-~", *path)) {
            *end++ = '\\';
        }
        *end++ = *path;
    }
    return quoted;
}

bool via_parse(struct arena *arena, const char *text, const char *worker_path, struct via *via) {
    text = arena_printf(arena, "%s", text ? text : "");
    *via = (struct via){.command.items = arena_alloc(arena, strlen(text) + 2, sizeof(char *))};
    bool through_ssh = false;
    while (*(text += strspn(text, " \t\n\v\f\r"))) {
        char *word = arena_alloc(arena, strlen(text) + 1, 1);
        text = cut_word(text, word);
        if (!text) {
            complain("--via has a quote that is not closed");
            return false;
        }
        const char *program = basename(word);
        via->program = via->program ? via->program : program;
        via->is_emulator |= is_emulator(program);
        through_ssh |= strcmp(program, "ssh") == 0;
        via->command.items[via->command.count++] = word;
    }
    if (!worker_path) {
        char *installed = installed_path("bin/cipherbed-worker");
        worker_path = arena_copy(arena, installed, strlen(installed));
        free(installed);
    }
    via->command.items[via->command.count++] =
        through_ssh ? shell_quoted(arena, worker_path) : worker_path;
    return true;
}
