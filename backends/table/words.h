/* Unaligned words of either byte order, on a host of either byte order. */
#ifndef TABLE_WORDS_H
#define TABLE_WORDS_H

#include <stdint.h>
#include <string.h>

#define ALWAYS_INLINE __attribute__((always_inline)) inline

enum { BLOCK = 16, HOST_IS_BIG_ENDIAN = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ };

static inline uint32_t load_le32(const uint8_t *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return HOST_IS_BIG_ENDIAN ? __builtin_bswap32(word) : word;
}

static inline void store_le32(uint8_t *bytes, uint32_t word) {
    word = HOST_IS_BIG_ENDIAN ? __builtin_bswap32(word) : word;
    memcpy(bytes, &word, sizeof word);
}

static inline uint64_t load_be64(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return HOST_IS_BIG_ENDIAN ? word : __builtin_bswap64(word);
}

static inline void store_be64(uint8_t *bytes, uint64_t word) {
    word = HOST_IS_BIG_ENDIAN ? word : __builtin_bswap64(word);
    memcpy(bytes, &word, sizeof word);
}

#endif
