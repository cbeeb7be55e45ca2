/* Bytes and words, one byte at a time, so the host's byte order never matters. */
#ifndef REF_BYTES_H
#define REF_BYTES_H

#include <stddef.h>
#include <stdint.h>

/* Reads a big-endian number of at most 8 bytes. */
static inline uint64_t load_big_endian(const uint8_t *bytes, size_t len) {
    uint64_t value = 0;
    for (size_t i = 0; i < len; i++) {
        value = value << 8 | bytes[i];
    }
    return value;
}

static inline void store_big_endian(uint8_t *bytes, size_t len, uint64_t value) {
    for (size_t i = len; i-- > 0; value >>= 8) {
        bytes[i] = (uint8_t)value;
    }
}

static inline uint64_t load_little_endian(const uint8_t *bytes, size_t len) {
    uint64_t value = 0;
    for (size_t i = len; i-- > 0;) {
        value = value << 8 | bytes[i];
    }
    return value;
}

static inline void store_little_endian(uint8_t *bytes, size_t len, uint64_t value) {
    for (size_t i = 0; i < len; i++, value >>= 8) {
        bytes[i] = (uint8_t)value;
    }
}

/* `out` may equal either operand. */
static inline void xor_bytes(uint8_t *out, const uint8_t *a, const uint8_t *b, size_t len) {
    for (size_t i = 0; i < len; i++) {
        out[i] = a[i] ^ b[i];
    }
}

static inline size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

#endif
