/* What a person sees: complaints and progress on standard error, tables on standard output. Colour
 * and bars appear only on a terminal, and control characters in anyone's text never do. */
#ifndef HARNESS_UTIL_TERMINAL_H
#define HARNESS_UTIL_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

#include "harness/util/memory.h"

enum exit_status {
    EXIT_ALL_WELL = 0,
    EXIT_BACKEND_FAILED = 1,
    EXIT_BAD_INPUT = 2,
    EXIT_INCOMPLETE = 3
};

/* Starts complaints and usage lines. It is "cipherbed" unless the program sets another. */
extern const char *program_name;

/* Prints "PROGRAM: ..." as one line. Returns EXIT_BAD_INPUT, the usual next step. */
__attribute__((format(printf, 1, 2))) int complain(const char *format, ...);

/* Complains, and is false. */
#define reject(...) (complain(__VA_ARGS__), false)

/* One line of text, with control characters replaced. */
__attribute__((format(printf, 2, 3))) void print_line(FILE *stream, const char *format, ...);

/* A bar on a terminal; elsewhere a line every few seconds. `fraction` runs from 0 to 1. */
__attribute__((format(printf, 2, 3))) void progress_show(double fraction, const char *format, ...);
void progress_clear(void);

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_GOOD, STYLE_BAD, STYLE_FAINT };

/* Cells are added row by row. `alignment` has an 'l' or an 'r' for each column; the rest is zeroed.
 */
struct table {
    const char *alignment;
    struct table_cell *cells;
    size_t count;
    struct arena arena;
};

__attribute__((format(printf, 3, 4))) void table_add(struct table *table, enum style style,
                                                     const char *format, ...);

/* Words to print under the row that was just completed, indented and wrapped. */
void table_add_note(struct table *table, const char *words);

/* Also frees the cells. */
void table_print(struct table *table, FILE *stream);

#endif
