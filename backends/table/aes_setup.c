/* Tables and key schedules. */
#include "aes.h"

typedef struct field {
    uint8_t power[255]; /* of the generator x + 1 */
    uint8_t log[256];
} field;

static uint8_t twice(uint8_t x) {
    return (uint8_t)(x & 0x80 ? x << 1 ^ 0x1b : x << 1);
}

static uint32_t product(const field *gf, uint8_t constant, uint8_t x) {
    return x ? gf->power[(gf->log[constant] + gf->log[x]) % 255] : 0;
}

static uint8_t substitute(const field *gf, uint8_t x) {
    const uint32_t inverse = x ? gf->power[(255 - gf->log[x]) % 255] : 0;
    const uint32_t spread = inverse ^ inverse << 1 ^ inverse << 2 ^ inverse << 3 ^ inverse << 4;
    return (uint8_t)(spread ^ spread >> 8 ^ 0x63);
}

/* Records that the S-box takes `x` to `y`. `mix` is the first column of the mixing matrix. */
static void set_entries(aes_tables *tables, const field *gf, const uint8_t mix[4], uint8_t x,
                        uint8_t y) {
    for (int row = 0; row < 4; row++) {
        uint32_t column = 0;
        for (int i = 0; i < 4; i++) {
            column |= product(gf, mix[i], y) << 8 * ((row + i) % 4);
        }
        tables->round[row][x] = column;
        tables->last[row][x] = (uint32_t)y << 8 * row;
    }
}

void aes_build_tables(aes_tables *encryption, aes_tables *decryption) {
    static const uint8_t mix[4] = {2, 1, 1, 3};
    static const uint8_t unmix[4] = {14, 9, 13, 11};
    field gf = {{0}, {0}};
    uint8_t power = 1;
    for (int i = 0; i < 255; i++, power ^= twice(power)) {
        gf.power[i] = power;
        gf.log[power] = (uint8_t)i;
    }
    for (int x = 0; x < 256; x++) {
        const uint8_t y = substitute(&gf, (uint8_t)x);
        set_entries(encryption, &gf, mix, (uint8_t)x, y);
        set_entries(decryption, &gf, unmix, y, (uint8_t)x);
    }
}

static uint32_t look_up_column(const uint32_t table[4][256], uint32_t column) {
    return table[0][column & 0xff] ^ table[1][column >> 8 & 0xff] ^ table[2][column >> 16 & 0xff] ^
           table[3][column >> 24];
}

static uint32_t *schedule_word(aes_key *key, size_t i) {
    return &key->round_key[i / 4].column[i % 4];
}

void aes_expand_key(aes_key *key, const aes_tables *encryption, const uint8_t *secret, size_t len) {
    const size_t key_words = len / 4;
    key->tables = encryption;
    key->rounds = key_words + 6;
    uint32_t word = 0;
    uint8_t constant = 1;
    for (size_t i = 0; i < key_words; i++) {
        word = *schedule_word(key, i) = load_le32(secret + 4 * i);
    }
    for (size_t i = key_words, phase = 0; i < 4 * (key->rounds + 1); i++) {
        if (phase == 0) {
            word = look_up_column(encryption->last, word >> 8 | word << 24) ^ constant;
            constant = twice(constant);
        } else if (key_words == 8 && phase == 4) {
            word = look_up_column(encryption->last, word);
        }
        word ^= *schedule_word(key, i - key_words);
        *schedule_word(key, i) = word;
        phase = phase + 1 == key_words ? 0 : phase + 1;
    }
}

void aes_invert_key(aes_key *key, const aes_tables *decryption) {
    for (size_t low = 0, high = key->rounds; low < high; low++, high--) {
        const aes_block swapped = key->round_key[low];
        key->round_key[low] = key->round_key[high];
        key->round_key[high] = swapped;
    }
    /* The S-box cancels the inverse one in the decryption tables, which leaves InvMixColumns. */
    for (size_t i = 4; i < 4 * key->rounds; i++) {
        uint32_t *word = schedule_word(key, i);
        *word = look_up_column(decryption->round, look_up_column(key->tables->last, *word));
    }
    key->tables = decryption;
}
