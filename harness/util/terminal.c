#include "harness/util/terminal.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness/util/time.h"

#define NOTE_WIDTH 96
#define LINE_BYTES 4096
#define BAR_WIDTH 24

struct table_cell {
    const char *text;
    enum style style;
    const char *note;
};

const char *program_name = "cipherbed";
static bool bar_showing;

/* The length of the character, or 0 for a control character or a byte that is not UTF-8. */
static size_t printable_length(const unsigned char *c) {
    const size_t len = *c < 0x80 ? 1 : *c < 0xc2 || *c > 0xf4 ? 0 : 2 + (*c >= 0xe0) + (*c >= 0xf0);
    for (size_t i = 1; i < len; i++) {
        if ((c[i] & 0xc0) != 0x80) {
            return 0;
        }
    }
    const bool is_c1 = *c == 0xc2 && c[1] < 0xa0;
    const bool overlong = (*c == 0xe0 && c[1] < 0xa0) || (*c == 0xf0 && c[1] < 0x90);
    return *c < ' ' || *c == 0x7f || is_c1 || overlong ? 0 : len;
}

__attribute__((format(printf, 2, 0))) static void format_line(char line[LINE_BYTES],
                                                              const char *format, va_list list) {
    (void)vsnprintf(line, LINE_BYTES, format, list);
    for (char *c = line; *c;) {
        const size_t len = printable_length((unsigned char *)c);
        if (len == 0) {
            *c = *c == '\n' || *c == '\t' ? ' ' : '?';
        }
        c += len ? len : 1;
    }
}

#define FORMAT_LINE(line, format)                                                                  \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        format_line(line, format, arguments);                                                      \
        va_end(arguments);                                                                         \
    } while (0)

static bool is_terminal(FILE *stream) {
    const char *term = getenv("TERM");
    return isatty(fileno(stream)) && !(term && strcmp(term, "dumb") == 0);
}

int complain(const char *format, ...) {
    char line[LINE_BYTES];
    FORMAT_LINE(line, format);
    progress_clear();
    (void)fflush(stdout);
    (void)fprintf(stderr, "%s: %s\n", program_name, line);
    return EXIT_BAD_INPUT;
}

void print_line(FILE *stream, const char *format, ...) {
    char line[LINE_BYTES];
    FORMAT_LINE(line, format);
    progress_clear();
    (void)fprintf(stream, "%s\n", line);
}

void progress_show(double fraction, const char *format, ...) {
    static uint64_t shown_ns;
    const uint64_t now = now_ns();
    const bool terminal = is_terminal(stderr);
    shown_ns = shown_ns ? shown_ns : now;
    if (now - shown_ns < (terminal ? NS_PER_SECOND / 10 : 10 * NS_PER_SECOND)) {
        return;
    }
    shown_ns = now;

    char line[LINE_BYTES];
    FORMAT_LINE(line, format);
    const int percent = fraction < 1 ? (int)(100 * fraction) : 100;
    if (!terminal) {
        (void)fprintf(stderr, "%3d%% %s\n", percent, line);
        return;
    }
    char bar[BAR_WIDTH + 1] = {0};
    for (int i = 0; i < BAR_WIDTH; i++) {
        bar[i] = i * 100 < percent * BAR_WIDTH ? '#' : '.';
    }
    (void)fprintf(stderr, "\r\033[K[%s] %3d%% %.46s", bar, percent, line);
    bar_showing = true;
}

void progress_clear(void) {
    if (bar_showing) {
        (void)fputs("\r\033[K", stderr);
        bar_showing = false;
    }
}

void table_add(struct table *table, enum style style, const char *format, ...) {
    char line[LINE_BYTES];
    FORMAT_LINE(line, format);
    table->cells = grow(table->cells, table->count, sizeof *table->cells);
    table->cells[table->count++] =
        (struct table_cell){arena_copy(&table->arena, line, strlen(line)), style, ""};
}

void table_add_note(struct table *table, const char *words) {
    table->cells[table->count - 1].note = arena_copy(&table->arena, words, strlen(words));
}

static void print_note(FILE *stream, const char *words) {
    while (*words) {
        size_t len = strcspn(words, " ");
        while (words[len] && len + 1 + strcspn(words + len + 1, " ") <= NOTE_WIDTH) {
            len += 1 + strcspn(words + len + 1, " ");
        }
        print_line(stream, "    %.*s", (int)len, words);
        words += len + strspn(words + len, " ");
    }
}

/* Counts the characters of UTF-8 text. */
static int text_width(const char *text) {
    int width = 0;
    for (; *text; text++) {
        width += ((unsigned char)*text & 0xc0) != 0x80;
    }
    return width;
}

void table_print(struct table *table, FILE *stream) {
    static const char *const escapes[] = {[STYLE_PLAIN] = "",
                                          [STYLE_BOLD] = "\033[1m",
                                          [STYLE_GOOD] = "\033[32m",
                                          [STYLE_BAD] = "\033[1;31m",
                                          [STYLE_FAINT] = "\033[2m"};
    const char *no_color = getenv("NO_COLOR");
    const bool colour = is_terminal(stream) && !(no_color && *no_color);
    const size_t columns = strlen(table->alignment);
    int *widths = arena_alloc(&table->arena, columns, sizeof *widths);
    for (size_t i = 0; i < table->count; i++) {
        const int width = text_width(table->cells[i].text);
        widths[i % columns] = width > widths[i % columns] ? width : widths[i % columns];
    }

    progress_clear();
    int owed = 0; /* spaces are written only before text, so no line ends in them */
    for (size_t i = 0; i < table->count; i++) {
        const struct table_cell *cell = &table->cells[i];
        const size_t column = i % columns;
        const int padding = widths[column] - text_width(cell->text);
        const bool right = table->alignment[column] == 'r';
        const bool styled = colour && cell->style != STYLE_PLAIN;
        owed += right ? padding : 0;
        if (*cell->text) {
            (void)fprintf(stream, "%*s%s%s%s", owed, "", styled ? escapes[cell->style] : "",
                          cell->text, styled ? "\033[0m" : "");
            owed = 0;
        }
        owed += 2 + (right ? 0 : padding);
        if (column == columns - 1 || i == table->count - 1) {
            (void)fputc('\n', stream);
            print_note(stream, cell->note);
            owed = 0;
        }
    }
    free(table->cells);
    arena_free(&table->arena);
    *table = (struct table){.alignment = table->alignment};
}
