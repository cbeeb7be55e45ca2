#include "cell/host/modulus.h"

#include "bignum/modulus.h"
#include "cell/host/command.h"

enum { QUAD_BITS = 128 };

/* Past the modulus's length, `x` is zero. */
struct workspace {
    struct modulus n;
    limb x[MAX_LIMBS], q_inverse[MAX_LIMBS], inverse[MAX_LIMBS];
};

/* inverse = -1 / n mod 2^bits */
static void find_inverse(struct workspace *w, size_t bits) {
    const size_t top = bits / LIMB_BITS;
    modulus_negated_inverse(w->inverse, top + 1, &w->n);
    w->inverse[top] &= ((limb)1 << bits % LIMB_BITS) - 1;
}

/* The lanes' digits are signed: each lies within half the radix of zero. */
static void write_digits(const struct cell_lane_size *size, uint8_t *constants, unsigned which,
                         const limb *x) {
    const uint32_t half = 1U << (size->digit_bits - 1), mask = 2 * half - 1;
    uint8_t *end = constants + (size_t)4 * size->digits * (which + 1);
    uint32_t carry = 0;
    for (size_t i = 0; i < size->digits; i++) {
        const limb digit = limbs_bits(x, MAX_LIMBS, i * size->digit_bits, size->digit_bits);
        const uint32_t biased = (uint32_t)digit + carry + half;
        cell_put_big_endian(end - 4 * (i + 1), 4, (biased & mask) - half);
        carry = biased >> size->digit_bits;
    }
}

static void write_for_lanes(struct workspace *w, const struct cell_lane_size *size,
                            uint8_t *constants) {
    const int r_bits = (int)(size->digits * size->digit_bits);
    const int tile_bits = (int)(size->tile_digits * size->digit_bits);
    const struct {
        unsigned which;
        int exponent;
    } powers_of_two[] = {{CELL_LANE_KEY_FOLD, -tile_bits},
                         {CELL_LANE_KEY_ONE, r_bits},
                         {CELL_LANE_KEY_CHUNK_SHIFT, 2 * r_bits - 2},
                         {CELL_LANE_KEY_R_SQUARED, 2 * r_bits}};
    for (size_t i = 0; i < CB_COUNT(powers_of_two); i++) {
        modulus_power_of_two(w->x, powers_of_two[i].exponent, &w->n);
        write_digits(size, constants, powers_of_two[i].which, w->x);
    }
    write_digits(size, constants, CELL_LANE_KEY_MODULUS, w->n.value);
    find_inverse(w, (size_t)tile_bits);
    write_digits(size, constants, CELL_LANE_KEY_INVERSE, w->inverse);
    modulus_shift(w->x, w->q_inverse, r_bits, &w->n);
    write_digits(size, constants, CELL_LANE_KEY_Q_INVERSE, w->x);
}

static void write_for_mpm(struct workspace *w, size_t quads, uint8_t *constants) {
    const size_t len = CELL_QUAD * quads;
    find_inverse(w, QUAD_BITS);
    modulus_power_of_two(w->x, (int)(2 * quads * QUAD_BITS), &w->n);
    limbs_write(w->n.value, constants + len * CELL_MPM_KEY_MODULUS, len);
    limbs_write(w->inverse, constants + len * CELL_MPM_KEY_INVERSE, len);
    limbs_write(w->x, constants + len * CELL_MPM_KEY_R_SQUARED, len);
    limbs_write(w->q_inverse, constants + len * CELL_MPM_KEY_Q_INVERSE, len);
}

const struct cell_lane_size *cell_lane_size_for(size_t len) {
    const struct cell_lane_size *size = cell_lane_sizes;
    while (size->modulus_bits < 8 * len) {
        size++;
    }
    return size;
}

size_t cell_constant_quads(const struct cell_lane_size *size, size_t modulus_len) {
    return size ? size->digits / 4 : cell_round_up(modulus_len, CELL_QUAD) / CELL_QUAD;
}

size_t cell_constants_len(const struct cell_lane_size *size, size_t modulus_len) {
    const size_t count = size ? CELL_LANE_KEY_CONSTANTS : CELL_MPM_KEY_CONSTANTS;
    return count * CELL_QUAD * cell_constant_quads(size, modulus_len);
}

void cell_write_constants(const struct cell_lane_size *size, cb_bytes n, cb_bytes q_inverse,
                          uint8_t *constants) {
    struct workspace w = {0};
    modulus_init(&w.n, n);
    limbs_read(w.q_inverse, q_inverse);
    if (size) {
        write_for_lanes(&w, size, constants);
    } else {
        write_for_mpm(&w, cell_constant_quads(NULL, n.len), constants);
    }
    cb_wipe(&w, sizeof w);
}
