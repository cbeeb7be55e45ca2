#include "harness/util/text_lines.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "harness/util/memory.h"

static size_t put_utf8(char *out, uint32_t code) {
    static const uint8_t lead[] = {0, 0xc0, 0xe0, 0xf0};
    const size_t trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    out[0] = (char)(lead[trailing] | code >> (6 * trailing));
    for (size_t i = 1; i <= trailing; i++) {
        out[i] = (char)(0x80 | (code >> (6 * (trailing - i)) & 0x3f));
    }
    return trailing + 1;
}

static char *from_utf16(const uint8_t *units, size_t *len, bool big_endian) {
    char *text = xcalloc(*len / 2 * 3 + 1, 1);
    size_t written = 0;
    uint32_t high_surrogate = 0;
    for (size_t at = 0; at + 1 < *len; at += 2) {
        uint32_t code = (uint32_t)units[at + !big_endian] << 8 | units[at + big_endian];
        if (code >> 10 == 0xd800 >> 10) {
            high_surrogate = code;
            continue;
        }
        if (code >> 10 == 0xdc00 >> 10 && high_surrogate) {
            code = 0x10000 + ((high_surrogate & 0x3ff) << 10 | (code & 0x3ff));
        }
        high_surrogate = 0;
        written += put_utf8(text + written, code);
    }
    *len = written;
    return text;
}

char *text_normalise(char *data, size_t *len) {
    /* Without a mark, UTF-16 shows in the zero half of its first character. */
    if (*len >= 2) {
        const bool big = memcmp(data, "\xfe\xff", 2) == 0 || (!data[0] && data[1]);
        const bool little = memcmp(data, "\xff\xfe", 2) == 0 || (data[0] && !data[1]);
        if (big || little) {
            char *narrow = from_utf16((const uint8_t *)data, len, big);
            free(data);
            data = narrow;
        }
    }
    size_t written = 0;
    for (size_t at = 0; at < *len; at++) {
        if (data[at] == '\r') {
            at += data[at + 1] == '\n';
            data[written++] = '\n';
        } else if (data[at] == '\xc2' && data[at + 1] == '\xa0') {
            at++;
            data[written++] = ' ';
        } else if (data[at] == '\xef' && data[at + 1] == '\xbb' && data[at + 2] == '\xbf') {
            at += 2; /* anywhere, since files get joined */
        } else {
            data[written++] = data[at];
        }
    }
    data[written] = '\0';
    *len = written;
    return data;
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
