/* GHASH looks up a product for each byte. It has no branch, but the cache knows which it took. */
#include "backends/example/leaky/ghash.h"

typedef element table[16][256]; /* the key times each value of each byte */

static void prepare_key(void *key, const cb_key_material *material) {
    element power = load(material->secret.data, 16);
    for (int place = 0; place < 16; place++) {
        element *row = (*(table *)key)[place];
        for (int bit = 128; bit > 0; bit /= 2, power = times_x(power)) {
            for (int higher = 0; higher < 256; higher += 2 * bit) {
                row[higher + bit] = row[higher] ^ power;
            }
        }
    }
}

static element times_key(element e, const void *key, bool mended) {
    element product = 0;
    for (int place = 0; place < 16; place++) {
        const element *row = (const element *)key + (size_t)256 * place;
        const uint8_t byte = (uint8_t)(e >> (120 - 8 * place));
        for (int bit = 0; mended && bit < 8; bit++) {
            product ^= only_if(byte >> bit, row[1 << bit]);
        }
        if (!mended) {
            product ^= row[byte];
        }
    }
    return product;
}

static void run(cb_task *task, bool mended) {
    ghash(task, mended, times_key);
}

const struct exhibit exhibit = {CB_CAP_UNSIZED(CB_GHASH, CB_CAP_CONSTANT_TIME), sizeof(table),
                                prepare_key, run};
