#include "harness/util/text.h"

#include <cipherbed/backend.h>
#include <ctype.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#include "harness/util/file.h"

/* Returns `data` untouched if it is damaged, and text_flaw then says so. */
static char *from_utf16(char *data, size_t *len) {
    size_t unread = *len, room = *len / 2 * 3;
    iconv_t decoder = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)decoder == -1) {
        return data;
    }
    char *text = calloc(room + 1, 1), *in = data, *out = text;
    const bool decoded = text && iconv(decoder, &in, &unread, &out, &room) != (size_t)-1;
    iconv_close(decoder);
    if (!decoded) {
        free(text);
        return data;
    }
    explicit_bzero(data, *len); /* it may be a key */
    free(data);
    *len = (size_t)(out - text);
    return text;
}

char *text_normalise(char *data, size_t *len) {
    if (strncmp(data, "\xff\xfe", 2) == 0 || strncmp(data, "\xfe\xff", 2) == 0) {
        data = from_utf16(data, len);
    }
    size_t written = 0;
    for (size_t at = 0; at < *len; at++) {
        if (data[at] == '\r') {
            at += data[at + 1] == '\n';
            data[written++] = '\n';
        } else if (data[at] == '\xc2' && data[at + 1] == '\xa0') {
            at++; /* a no-break space */
            data[written++] = ' ';
        } else if (data[at] == '\xef' && data[at + 1] == '\xbb' && data[at + 2] == '\xbf') {
            at += 2; /* a byte-order mark, which files joined with cat have in the middle too */
        } else {
            data[written++] = data[at];
        }
    }
    data[written] = '\0';
    *len = written;
    return data;
}

const char *text_flaw(const char *text, size_t len) {
    return memchr(text, 0, len < 4 ? len : 4)
               ? "not UTF-8 text, nor undamaged UTF-16 with a byte-order mark; save it as UTF-8"
               : NULL;
}

char *text_read(const char *path, size_t limit, size_t *len, cb_error *error) {
    char *text = file_read(path, limit, len, error);
    text = text ? text_normalise(text, len) : NULL;
    if (text && text_flaw(text, *len)) {
        cb_fail(error, CB_BAD_ARGUMENT, "%s: %s", path, text_flaw(text, *len));
        free(text);
        return NULL;
    }
    return text;
}

char *text_trim(char *text) {
    while (isspace((unsigned char)*text)) {
        text++;
    }
    size_t len = strlen(text);
    while (len > 0 && isspace((unsigned char)text[len - 1])) {
        text[--len] = '\0';
    }
    return text;
}

char *text_next_line(struct text_lines *lines) {
    while (*lines->rest) {
        char *line = lines->rest;
        char *end = strchrnul(line, '\n');
        lines->rest = *end ? end + 1 : end;
        lines->number++;
        *end = '\0';
        line = text_trim(line);
        if (*line) {
            return line;
        }
    }
    return NULL;
}

bool hex_decode(struct arena *arena, const char *text, size_t text_len, enum hex_kind kind,
                cb_bytes *bytes, cb_error *error) {
    const size_t start = text_len >= 2 && text[0] == '0' && (text[1] | 0x20) == 'x' ? 2 : 0;
    size_t digits = 0;
    for (size_t i = start; i < text_len; i++) {
        const unsigned char c = (unsigned char)text[i];
        if (isxdigit(c)) {
            digits++;
        } else if (!isspace(c) && c != ':') {
            cb_fail(error, CB_BAD_ARGUMENT,
                    isprint(c) ? "bad hex: '%c' at position %zu"
                               : "bad hex: byte 0x%02x at position %zu",
                    c, i + 1);
            return false;
        }
    }
    if (digits % 2 && kind == HEX_BYTES) {
        cb_fail(error, CB_BAD_ARGUMENT, "bad hex: an odd number of digits (%zu)", digits);
        return false;
    }
    uint8_t *data = arena_alloc(arena, (digits + 1) / 2, 1);
    size_t nibble = digits % 2;
    for (size_t i = start; i < text_len; i++) {
        const int c = tolower((unsigned char)text[i]);
        if (isxdigit(c)) {
            const int value = isdigit(c) ? c - '0' : c - 'a' + 10;
            data[nibble / 2] |= (uint8_t)(nibble % 2 ? value : value << 4);
            nibble++;
        }
    }
    *bytes = (cb_bytes){data, (digits + 1) / 2};
    return true;
}

char *hex_encode(struct arena *arena, cb_bytes bytes) {
    static const char digits[] = "0123456789abcdef";
    char *text = arena_alloc(arena, bytes.len + 1, 2);
    for (size_t i = 0; i < bytes.len; i++) {
        text[2 * i] = digits[bytes.data[i] >> 4];
        text[2 * i + 1] = digits[bytes.data[i] & 15];
    }
    return text;
}
