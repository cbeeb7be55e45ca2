/* Every constant is a power of two, or q's inverse times one, so doubling and halving suffice. */
#include "cell/host/modulus.h"

#include "cell/host/command.h"

#include <string.h>

/* The widest program's digits, and a word to read beyond them. */
enum { LIMBS = CELL_MAX_NUMBER_BYTES / 4 + 10, QUAD_BITS = 128 };

struct wide {
    uint32_t limbs[LIMBS];
};

struct workspace {
    size_t len; /* limbs in use: one more than the modulus needs */
    struct wide n, x, inverse, spare;
};

static void read_wide(struct wide *x, struct cell_number number) {
    memset(x, 0, sizeof *x);
    for (size_t i = 0; i < number.len; i++) {
        x->limbs[i / 4] |= (uint32_t)number.data[number.len - 1 - i] << 8 * (i % 4);
    }
}

static void subtract_n_if_possible(struct workspace *w) {
    uint32_t borrow = 0;
    for (size_t i = 0; i < w->len; i++) {
        const uint64_t difference = (uint64_t)w->x.limbs[i] - w->n.limbs[i] - borrow;
        w->spare.limbs[i] = (uint32_t)difference;
        borrow = (uint32_t)(difference >> 63);
    }
    for (size_t i = 0; i < w->len; i++) {
        w->x.limbs[i] ^= (w->x.limbs[i] ^ w->spare.limbs[i]) & (borrow - 1);
    }
}

static void double_x(struct workspace *w, size_t times) {
    while (times-- > 0) {
        for (size_t i = w->len - 1; i > 0; i--) {
            w->x.limbs[i] = w->x.limbs[i] << 1 | w->x.limbs[i - 1] >> 31;
        }
        w->x.limbs[0] <<= 1;
        subtract_n_if_possible(w);
    }
}

static void set_x_to_one(struct workspace *w) {
    w->x = (struct wide){{1}};
}

/* Halving 1 modulo n gives x = 2^-bits mod n. The multiples of n that were added on the way make up
 * -1/n mod 2^bits. */
static void invert(struct workspace *w, size_t bits) {
    set_x_to_one(w);
    for (size_t bit = 0; bit < bits; bit++) {
        const uint32_t odd = w->x.limbs[0] & 1;
        w->inverse.limbs[bit / 32] |= odd << bit % 32;
        uint64_t sum = 0;
        for (size_t i = 0; i < w->len; i++) {
            sum = (sum >> 32) + w->x.limbs[i] + (w->n.limbs[i] & (0 - odd));
            w->x.limbs[i] = (uint32_t)sum;
        }
        for (size_t i = 0; i < w->len; i++) {
            w->x.limbs[i] = w->x.limbs[i] >> 1 | w->x.limbs[i + 1] << 31;
        }
    }
}

static void write_digits(const struct cell_lane_size *size, uint8_t *constants, unsigned which,
                         const struct wide *x) {
    const uint32_t half = 1U << (size->digit_bits - 1), mask = 2 * half - 1;
    uint8_t *end = constants + (size_t)4 * size->digits * (which + 1);
    uint32_t carry = 0;
    for (size_t i = 0; i < size->digits; i++) {
        const size_t bit = i * size->digit_bits;
        const uint64_t pair = (uint64_t)x->limbs[bit / 32 + 1] << 32 | x->limbs[bit / 32];
        const uint32_t biased = ((uint32_t)(pair >> bit % 32) & mask) + carry + half;
        cell_put_big_endian(end - 4 * (i + 1), 4, (biased & mask) - half);
        carry = biased >> size->digit_bits;
    }
}

static void write_for_lanes(struct workspace *w, const struct cell_lane_size *size,
                            struct cell_number q_inverse, uint8_t *constants) {
    const size_t radix_bits = (size_t)size->digits * size->digit_bits;
    write_digits(size, constants, CELL_LANE_KEY_MODULUS, &w->n);
    invert(w, (size_t)size->tile_digits * size->digit_bits);
    write_digits(size, constants, CELL_LANE_KEY_INVERSE, &w->inverse);
    write_digits(size, constants, CELL_LANE_KEY_FOLD, &w->x);
    set_x_to_one(w);
    double_x(w, radix_bits);
    write_digits(size, constants, CELL_LANE_KEY_ONE, &w->x);
    double_x(w, radix_bits - 2);
    write_digits(size, constants, CELL_LANE_KEY_CHUNK_SHIFT, &w->x);
    double_x(w, 2);
    write_digits(size, constants, CELL_LANE_KEY_R_SQUARED, &w->x);
    read_wide(&w->x, q_inverse);
    double_x(w, q_inverse.len ? radix_bits : 0);
    write_digits(size, constants, CELL_LANE_KEY_Q_INVERSE, &w->x);
}

static void write_quads(size_t quads, uint8_t *constants, unsigned which, const struct wide *x) {
    uint8_t *end = constants + CELL_QUAD * quads * (which + 1);
    for (size_t i = 0; i < 4 * quads; i++) {
        cell_put_big_endian(end - 4 * (i + 1), 4, x->limbs[i]);
    }
}

static void write_for_mpm(struct workspace *w, size_t quads, struct cell_number q_inverse,
                          uint8_t *constants) {
    write_quads(quads, constants, CELL_MPM_KEY_MODULUS, &w->n);
    invert(w, QUAD_BITS);
    write_quads(quads, constants, CELL_MPM_KEY_INVERSE, &w->inverse);
    set_x_to_one(w);
    subtract_n_if_possible(w); /* n may be 1 */
    double_x(w, 2 * quads * QUAD_BITS);
    write_quads(quads, constants, CELL_MPM_KEY_R_SQUARED, &w->x);
    read_wide(&w->x, q_inverse);
    write_quads(quads, constants, CELL_MPM_KEY_Q_INVERSE, &w->x);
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

void cell_write_constants(const struct cell_lane_size *size, struct cell_number n,
                          struct cell_number q_inverse, uint8_t *constants) {
    struct workspace w = {.len = (n.len + 3) / 4 + 1};
    read_wide(&w.n, n);
    if (size) {
        write_for_lanes(&w, size, q_inverse, constants);
    } else {
        write_for_mpm(&w, cell_constant_quads(NULL, n.len), q_inverse, constants);
    }
    cell_wipe(&w, sizeof w);
}
