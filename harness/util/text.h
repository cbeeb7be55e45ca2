/* Text as people save it: its encoding, its lines, and hex. */
#ifndef HARNESS_UTIL_TEXT_H
#define HARNESS_UTIL_TEXT_H

#include <cipherbed/cipherbed.h>
#include <stdbool.h>

#include "harness/util/memory.h"

/* Turns the result of file_read into text with "\n" for line ends, spaces for no-break spaces and
 * no byte-order mark. UTF-16 with a mark becomes UTF-8; other bytes stay, so a comment may be in
 * any code page. Takes over `data`, and returns what must now be freed. */
char *text_normalise(char *data, size_t *len);

/* Why a result of text_normalise is not text, or NULL. */
const char *text_flaw(const char *text, size_t len);

/* file_read, then text_normalise; fails on a text_flaw. Never exits, so a plug-in may call it. */
char *text_read(const char *path, size_t limit, size_t *len, cb_error *error);

struct text_lines {
    char *rest;
    uint32_t number; /* of the line last returned, from 1 */
};

/* The next line that is not blank, trimmed in place; NULL at the end. */
char *text_next_line(struct text_lines *lines);

/* Cuts white space off both ends, in place. */
char *text_trim(char *text);

/* A number may have an odd count of digits; a string of bytes may not. */
enum hex_kind { HEX_BYTES, HEX_NUMBER };

/* Reads digits of either case, after an optional 0x. White space and colons are passed over. */
bool hex_decode(struct arena *arena, const char *text, size_t text_len, enum hex_kind kind,
                cb_bytes *bytes, cb_error *error);

/* Writes lower-case digits. */
char *hex_encode(struct arena *arena, cb_bytes bytes);

#endif
