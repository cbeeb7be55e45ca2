#include "harness/util/hex.h"

#include <cipherbed/backend.h>
#include <ctype.h>

static int digit_value(unsigned char c) {
    if (c >= '0' && c <= '9') {
        return c - '0';
    }
    c |= 0x20;
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

bool hex_decode(struct arena *arena, const char *text, size_t text_len, enum hex_kind kind,
                cb_bytes *bytes, cb_error *error) {
    const size_t start = text_len >= 2 && text[0] == '0' && (text[1] | 0x20) == 'x' ? 2 : 0;
    size_t digits = 0;
    for (size_t i = start; i < text_len; i++) {
        const unsigned char c = (unsigned char)text[i];
        if (digit_value(c) >= 0) {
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
        const int value = digit_value((unsigned char)text[i]);
        if (value >= 0) {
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
