#include "ghash.h"

static ghash_value times_x(ghash_value v) {
    const uint64_t reduction = v.high_terms & 1 ? UINT64_C(0xe1) << 56 : 0;
    return (ghash_value){v.low_terms >> 1 ^ reduction, v.high_terms >> 1 | v.low_terms << 63};
}

/* Completes a table from its entries at the powers of two. */
static void fill_sums(uint64_t table[256]) {
    table[0] = 0;
    for (size_t bit = 2; bit < 256; bit *= 2) {
        for (size_t rest = 1; rest < bit; rest++) {
            table[bit + rest] = table[bit] ^ table[rest];
        }
    }
}

void ghash_set_key(ghash_key *key, const uint8_t h[BLOCK]) {
    ghash_value multiple = {load_be64(h), load_be64(h + 8)};
    for (size_t half = 0; half < 2; half++) {
        for (size_t degree = 0; degree < 64; degree++, multiple = times_x(multiple)) {
            if (degree < 8) {
                key->low_terms[half][0x80 >> degree] = multiple.low_terms;
                key->high_terms[half][0x80 >> degree] = multiple.high_terms;
            }
        }
        fill_sums(key->low_terms[half]);
        fill_sums(key->high_terms[half]);
    }
}

/* Horner's rule in x^8, on both halves at once. Terms past x^127 gather in a third word and are
 * reduced once at the end, where Shoup's method spends a dependent lookup on every byte. */
static ALWAYS_INLINE ghash_value times_h(const ghash_key *key, ghash_value x) {
    uint64_t low = 0, high = 0, excess = 0;
#pragma GCC unroll 8
    for (int shift = 0; shift < 64; shift += 8) {
        const size_t first = x.low_terms >> shift & 0xff;
        const size_t second = x.high_terms >> shift & 0xff;
        excess = excess >> 8 | high << 56;
        high = (high >> 8 | low << 56) ^ key->high_terms[0][first] ^ key->high_terms[1][second];
        low = low >> 8 ^ key->low_terms[0][first] ^ key->low_terms[1][second];
    }
    /* x^128 = 1 + x + x^2 + x^7. The excess has 56 terms, so these all fit in one word. */
    return (ghash_value){low ^ excess ^ excess >> 1 ^ excess >> 2 ^ excess >> 7, high};
}

static void absorb_blocks(const ghash_key *key, uint8_t state[BLOCK], const uint8_t *data,
                          size_t len) {
    ghash_value y = {load_be64(state), load_be64(state + 8)};
    for (size_t at = 0; at < len; at += BLOCK) {
        y.low_terms ^= load_be64(data + at);
        y.high_terms ^= load_be64(data + at + 8);
        y = times_h(key, y);
    }
    store_be64(state, y.low_terms);
    store_be64(state + 8, y.high_terms);
}

void ghash_absorb(const ghash_key *key, uint8_t state[BLOCK], const uint8_t *data, size_t len) {
    const size_t whole = len - len % BLOCK;
    absorb_blocks(key, state, data, whole);
    if (whole < len) {
        uint8_t tail[BLOCK] = {0};
        memcpy(tail, data + whole, len - whole);
        absorb_blocks(key, state, tail, BLOCK);
    }
}
