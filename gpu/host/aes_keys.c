/* The tables and keys of AES and GHASH. */
#include <string.h>

#include "gpu/host/keys.h"
#include "gpu/kernels/gf128.h"

enum { MAX_ROUND_KEYS = 15 };

static u32 times_x(u32 a) {
    return (a << 1 ^ (a >> 7) * 0x1b) & 255;
}

static u32 field_product(u32 a, u32 b) {
    u32 product = 0;
    for (; b; b >>= 1, a = times_x(a)) {
        product ^= b & 1 ? a : 0;
    }
    return product;
}

static u32 column_of_multiples(u32 a, u32 row0, u32 row1, u32 row2, u32 row3) {
    return field_product(a, row0) | field_product(a, row1) << 8 | field_product(a, row2) << 16 |
           field_product(a, row3) << 24;
}

static void enter(gpu_aes_tables *tables, u32 element, u32 inverse) {
    const u32 spread = inverse ^ inverse << 1 ^ inverse << 2 ^ inverse << 3 ^ inverse << 4;
    const u32 substitute = (spread ^ spread >> 8 ^ 0x63) & 255;
    tables->encryption[element] = column_of_multiples(substitute, 2, 1, 1, 3);
    tables->decryption[substitute] = column_of_multiples(element, 14, 9, 13, 11);
}

void gpu_build_aes_tables(gpu_aes_tables *tables) {
    enter(tables, 0, 0);
    u32 element = 1, inverse = 1;
    do { /* 3 generates the field, and 0xf6 is its inverse */
        enter(tables, element, inverse);
        element = field_product(element, 3);
        inverse = field_product(inverse, 0xf6);
    } while (element != 1);
}

static u32 substitute_word(const gpu_aes_tables *tables, u32 word) {
    u32 substituted = 0;
    for (u32 shift = 0; shift < 32; shift += 8) {
        substituted |= (tables->encryption[word >> shift & 255] >> 8 & 255) << shift;
    }
    return substituted;
}

/* SubBytes and MixColumns of one column, or their inverses. */
static u32 through_table(const u32 *table, u32 column) {
    u32 mixed = 0;
    for (u32 shift = 0; shift < 32; shift += 8) {
        mixed ^= rotate_left(table[column >> shift & 255], shift);
    }
    return mixed;
}

static size_t rounds_for(gpu_bytes secret) {
    return secret.len / 4 + 6;
}

static void expand(const gpu_aes_tables *tables, gpu_bytes secret, u32 *schedule) {
    const size_t key_words = secret.len / 4;
    memcpy(schedule, secret.data, secret.len);
    u32 round_constant = 1;
    for (size_t i = key_words; i < 4 * (rounds_for(secret) + 1); i++) {
        u32 word = schedule[i - 1];
        if (i % key_words == 0) {
            word = substitute_word(tables, rotate_left(word, 24)) ^ round_constant;
            round_constant = times_x(round_constant);
        } else if (key_words == 8 && i % key_words == 4) {
            word = substitute_word(tables, word);
        }
        schedule[i] = schedule[i - key_words] ^ word;
    }
}

gpu_key *gpu_aes_key(const gpu_aes_tables *tables, gpu_bytes secret, bool inverse) {
    const size_t rounds = rounds_for(secret);
    gpu_key *key = gpu_key_allocate(rounds + 1);
    if (!key) {
        return NULL;
    }
    u32 schedule[4 * MAX_ROUND_KEYS];
    expand(tables, secret, schedule);
    for (size_t i = 4; inverse && i < 4 * rounds; i++) {
        schedule[i] = through_table(tables->decryption, substitute_word(tables, schedule[i]));
    }
    for (size_t round = 0; round <= rounds; round++) {
        memcpy(&key->image[inverse ? rounds - round : round], schedule + 4 * round, QUAD_BYTES);
    }
    explicit_bzero(schedule, sizeof schedule);
    return key;
}

/* 1 / x = 1 + x + x^6 + x^127 */
static quad divided_by_x(quad a) {
    const u32 odd = mask_from_bit(a.x >> 31);
    return quad_of((a.x << 1 | a.y >> 31) ^ (odd & 0xc2000000), a.y << 1 | a.z >> 31,
                   a.z << 1 | a.w >> 31, a.w << 1 | (odd & 1));
}

static void set_powers(quad *powers, const void *h) {
    memcpy(powers, h, QUAD_BYTES);
    powers[0] = divided_by_x(quad_swap_bytes(powers[0]));
    for (size_t i = 1; i < GHASH_POWERS; i++) {
        powers[i] = gf128_multiply(powers[i - 1], powers[i - 1]);
    }
}

gpu_key *gpu_ghash_key(const uint8_t *h) {
    gpu_key *key = gpu_key_allocate(GHASH_POWERS);
    if (key) {
        set_powers(key->image, h);
    }
    return key;
}

static void encrypt_zero_block(const gpu_aes_tables *tables, const u32 *schedule, size_t rounds,
                               u32 state[4]) {
    u32 shifted[4];
    memcpy(state, schedule, QUAD_BYTES);
    for (size_t round = 1; round <= rounds; round++) {
        for (size_t i = 0; i < 4; i++) {
            shifted[i] = (state[i] & 0xff) | (state[(i + 1) % 4] & 0xff00) |
                         (state[(i + 2) % 4] & 0xff0000) | (state[(i + 3) % 4] & 0xff000000);
        }
        for (size_t i = 0; i < 4; i++) {
            state[i] = round < rounds ? through_table(tables->encryption, shifted[i])
                                      : substitute_word(tables, shifted[i]);
            state[i] ^= schedule[4 * round + i];
        }
    }
    explicit_bzero(shifted, sizeof shifted);
}

gpu_key *gpu_gcm_key(const gpu_aes_tables *tables, gpu_bytes secret) {
    const size_t rounds = rounds_for(secret);
    gpu_key *key = gpu_key_allocate(GHASH_POWERS + rounds + 1);
    if (!key) {
        return NULL;
    }
    u32 schedule[4 * MAX_ROUND_KEYS], h[4];
    expand(tables, secret, schedule);
    encrypt_zero_block(tables, schedule, rounds, h);
    set_powers(key->image, h);
    memcpy(key->image + GHASH_POWERS, schedule, (rounds + 1) * QUAD_BYTES);
    explicit_bzero(schedule, sizeof schedule);
    explicit_bzero(h, sizeof h);
    return key;
}
