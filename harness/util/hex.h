#ifndef HARNESS_UTIL_HEX_H
#define HARNESS_UTIL_HEX_H

#include <cipherbed/cipherbed.h>
#include <stdbool.h>

#include "harness/util/memory.h"

/* A number may have an odd count of digits; a string of bytes may not. */
enum hex_kind { HEX_BYTES, HEX_NUMBER };

/* Reads digits of either case, after an optional 0x. White space and colons are passed over. */
bool hex_decode(struct arena *arena, const char *text, size_t text_len, enum hex_kind kind,
                cb_bytes *bytes, cb_error *error);

/* In lower case. */
char *hex_encode(struct arena *arena, cb_bytes bytes);

#endif
