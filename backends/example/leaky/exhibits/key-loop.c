/* GHASH stops multiplying once the rest of the key's bits are zero. */
#include "backends/example/leaky/ghash.h"

static void prepare_key(void *key, const cb_key_material *material) {
    *(element *)key = load(material->secret.data, 16);
}

static element times_key(element e, const void *key, bool mended) {
    element product = 0, rest = *(const element *)key;
    for (int bits_left = 128; mended ? bits_left > 0 : rest != 0; bits_left--) {
        product ^= only_if((uint64_t)(rest >> 127), e);
        rest <<= 1;
        e = times_x(e);
    }
    return product;
}

static void run(cb_task *task, bool mended) {
    ghash(task, mended, times_key);
}

const struct exhibit exhibit = {CB_CAP_UNSIZED(CB_GHASH, CB_CAP_CONSTANT_TIME), sizeof(element),
                                prepare_key, run};
