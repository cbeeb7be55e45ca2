/* Text as people save it, taken a line at a time. */
#ifndef HARNESS_UTIL_TEXT_LINES_H
#define HARNESS_UTIL_TEXT_LINES_H

#include <stddef.h>
#include <stdint.h>

/* Turns the result of file_read into UTF-8 with no byte-order mark, whose lines end in "\n" and
 * whose no-break spaces are spaces. Takes over `data`, and returns what must now be freed. */
char *text_normalise(char *data, size_t *len);

struct text_lines {
    char *rest;
    uint32_t number; /* of the line last returned, from 1 */
};

/* The next line that is not blank, trimmed in place; NULL at the end. */
char *text_next_line(struct text_lines *lines);

/* Cuts white space off both ends, in place. */
char *text_trim(char *text);

#endif
