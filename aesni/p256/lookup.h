/* Reads the generator's table for 16 jobs at once. A row holds the same byte of 16 entries, so one
 * byte shuffle gives every job its own entry's byte. Every row of the window is read. */
#ifndef AESNI_P256_LOOKUP_H
#define AESNI_P256_LOOKUP_H

#include "aesni/p256/curve.h"

#include <immintrin.h>
#include <string.h>

enum { BASE_WINDOWS = 32, BASE_ENTRIES = 128, BASE_ROWS = BASE_ENTRIES / 16 };

/* From kernelgen/p256_table.py: [window][byte][entry / 16][x or y][entry % 16]. */
extern const uint8_t p256_table[BASE_WINDOWS][32][BASE_ROWS][2][16];

/* With AVX2, x is in a vector's low half and y in its high half. */
#ifdef __AVX2__
typedef __m256i row_vec;
#define ROW(name) _mm256_##name
#define ROW_REPEAT _mm256_broadcastsi128_si256
#define ROW_HALF(row, half)                                                                        \
    ((half) ? _mm256_extracti128_si256(row, 1) : _mm256_castsi256_si128(row))
#else
typedef __m128i row_vec;
#define ROW(name) _mm_##name
#define ROW_REPEAT(row) (row)
#define ROW_HALF(row, half) (row)
#endif
enum { ROW_HALVES = sizeof(row_vec) / 16 };

/* Eight rows of 16 bytes become 16 words. Three perfect shuffles make that transposition. */
INLINE void rows_to_words(row_vec rows[8]) {
    UNROLLED for (int round = 0; round < 3; round++) {
        row_vec next[8];
        UNROLLED for (size_t i = 0; i < 4; i++) {
            next[2 * i] = ROW(unpacklo_epi8)(rows[i], rows[i + 4]);
            next[2 * i + 1] = ROW(unpackhi_epi8)(rows[i], rows[i + 4]);
        }
        UNROLLED for (int i = 0; i < 8; i++) {
            rows[i] = next[i];
        }
    }
}

/* Writes found[x or y][word][job]. */
OUT_OF_LINE void look_up_base(uint64_t found[2][4][P256_GROUP], size_t window,
                              const uint8_t entries[P256_GROUP]) {
    /* A shuffle gives zero where the top bit is set, as here for the entries of other rows. */
    const row_vec wanted = ROW_REPEAT(_mm_loadu_si128((const __m128i *)entries));
    row_vec shuffles[BASE_ROWS];
    UNROLLED for (int row = 0; row < BASE_ROWS; row++) {
        shuffles[row] =
            ROW(add_epi8)(wanted ^ ROW(set1_epi8)((char)(16 * row)), ROW(set1_epi8)(0x70));
    }
    for (size_t coordinate = 0; coordinate < 2; coordinate += ROW_HALVES) {
        for (size_t word = 0; word < 4; word++) {
            row_vec bytes[8];
            UNROLLED for (size_t byte = 0; byte < 8; byte++) {
                row_vec sum = {0};
                UNROLLED for (int row = 0; row < BASE_ROWS; row++) {
                    const void *from = p256_table[window][8 * word + byte][row][coordinate];
                    sum |= ROW(shuffle_epi8)(*(const row_vec *)from, shuffles[row]);
                    PIN(sum);
                }
                bytes[byte] = sum;
            }
            rows_to_words(bytes);
            UNROLLED for (size_t pair = 0; pair < 8; pair++) {
                UNROLLED for (size_t half = 0; half < ROW_HALVES; half++) {
                    _mm_storeu_si128((__m128i *)&found[coordinate + half][word][2 * pair],
                                     ROW_HALF(bytes[pair], half));
                }
            }
        }
    }
}

#endif
