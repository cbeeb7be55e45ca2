/* A power squares for every bit of the exponent, and multiplies only for the ones. */
#include "backends/example/leaky/exhibit.h"

enum { BITS = 1024, BYTES = BITS / 8, LIMBS = BITS / 64 };
__extension__ typedef unsigned __int128 wide;

struct key {
    uint64_t n[LIMBS], r_squared[LIMBS], minus_inverse;
    size_t d_len;
    uint8_t d[CB_MAX_NUMBER_BYTES];
};

static void read_number(uint64_t x[LIMBS], const uint8_t *bytes) {
    memset(x, 0, BYTES);
    for (size_t i = 0; i < BYTES; i++) {
        x[i / 8] |= (uint64_t)bytes[BYTES - 1 - i] << i % 8 * 8;
    }
}

static void move_if(uint64_t bit, uint64_t to[LIMBS], const uint64_t from[LIMBS]) {
    for (size_t i = 0; i < LIMBS; i++) {
        to[i] ^= (to[i] ^ from[i]) & mask_of(bit);
    }
}

/* Adds `factor` times y to x, and returns what is carried out. */
static uint64_t add_multiple(uint64_t x[LIMBS], const uint64_t y[LIMBS], uint64_t factor) {
    wide sum = 0;
    for (size_t i = 0; i < LIMBS; i++) {
        sum = (sum >> 64) + x[i] + (wide)y[i] * factor;
        x[i] = (uint64_t)sum;
    }
    return (uint64_t)(sum >> 64);
}

/* x, with the bit `top` above it, is below 2n. */
static void reduce(uint64_t x[LIMBS], uint64_t top, const struct key *key) {
    uint64_t less[LIMBS], borrow = 0;
    for (size_t i = 0; i < LIMBS; i++) {
        const wide difference = (wide)x[i] - key->n[i] - borrow;
        less[i] = (uint64_t)difference;
        borrow = (uint64_t)(difference >> 127);
    }
    move_if(top | (borrow ^ 1), x, less);
}

/* Montgomery's product. */
static void multiply(uint64_t out[LIMBS], const uint64_t a[LIMBS], const uint64_t b[LIMBS],
                     const struct key *key) {
    uint64_t sum[2 * LIMBS] = {0};
    wide top = 0;
    for (size_t i = 0; i < LIMBS; i++) {
        top += add_multiple(sum + i, a, b[i]);
        top += add_multiple(sum + i, key->n, sum[i] * key->minus_inverse);
        sum[i + LIMBS] = (uint64_t)top;
        top >>= 64;
    }
    reduce(memcpy(out, sum + LIMBS, BYTES), (uint64_t)top, key);
}

static void prepare_key(void *prepared, const cb_key_material *material) {
    struct key *key = prepared;
    read_number(key->n, material->n.data);
    key->d_len = material->d.len;
    memcpy(key->d, material->d.data, key->d_len);
    key->minus_inverse = key->r_squared[0] = 1;
    for (int step = 0; step < 6; step++) {
        key->minus_inverse *= 2 + key->minus_inverse * key->n[0];
    }
    for (int doubling = 0; doubling < 2 * BITS; doubling++) {
        reduce(key->r_squared, add_multiple(key->r_squared, key->r_squared, 1), key);
    }
}

static void run(cb_task *task, bool mended) {
    static const uint64_t one[LIMBS] = {1};
    const struct key *key = task->key;
    uint64_t base[LIMBS], power[LIMBS], product[LIMBS];
    read_number(base, task->in);
    multiply(base, base, key->r_squared, key);
    multiply(power, one, key->r_squared, key);
    for (size_t i = 0; i < 8 * key->d_len; i++) {
        const uint64_t bit = key->d[i / 8] >> (7 - i % 8) & 1;
        multiply(power, power, power, key);
        if (mended) {
            multiply(product, power, base, key);
            move_if(bit, power, product);
        } else if (bit) {
            multiply(power, power, base, key);
        }
    }
    multiply(power, power, one, key);
    for (size_t i = 0; i < BYTES; i++) {
        task->out[BYTES - 1 - i] = (uint8_t)(power[i / 8] >> i % 8 * 8);
    }
}

const struct exhibit exhibit = {
    CB_CAP_RANGE(CB_MODEXP, BITS, BITS, 1, CB_CAP_CONSTANT_TIME | CB_CAP_ODD_MODULUS_ONLY),
    sizeof(struct key), prepare_key, run};
