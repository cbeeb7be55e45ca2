/* Montgomery multiplication on eight lanes, a block of columns at a time.
 *
 * Reduction folds: the limb q[c] of column c < n - 1 is multiplied by 1 / radix mod m, and added
 * from column c + 1 on. Column n - 1 is cancelled by one ordinary row, and the result lies above.
 *
 * Products of two numbers use Karatsuba's identity on every pair of limbs i < j:
 *
 *     x[i] y[j] + x[j] y[i] = (x[i] + x[j]) (y[i] + y[j]) - x[i] y[i] - x[j] y[j]
 *
 * So they need half the multiplications, as a square does. Each x[i] y[i] is then taken away from
 * all n columns from i on, and added twice to column 2i. Limbs have 51 bits, so that sums fit. */
#define VEC_BYTES 64
#include "aesni/lanes/ifma.h"
#include "aesni/vector/limbs.h"

#include <stdbool.h>

enum { LIMB_BITS = 51, BLOCK = 4, TILE = 4 };
#define LIMB_MASK ((UINT64_C(1) << LIMB_BITS) - 1)

/* The halves of the products in a block's columns. A high half counts twice in the next column. */
struct columns {
    limb_vec low[BLOCK], high[BLOCK];
};

struct factors {
    const limb_vec *x, *y;
    bool square;
};

struct product {
    size_t limbs;
    struct factors operands, fold;
    const limb_vec *modulus, *inverse;
    limb_vec *result;
    limb_vec *quotient;
    limb_vec *earlier_excess; /* by column */

    limb_vec carry, high; /* from the column before */
    limb_vec excess;      /* the sum of all x[i] y[i] so far, as if they lay in one column */
    limb_vec excess_high; /* the part of it that belongs to the next column */
    limb_vec last_quotient;
};

INLINE void add_product(struct columns *sums, size_t column, limb_vec a, limb_vec b) {
    sums->low[column] = limbs_add_low(sums->low[column], a, b);
    sums->high[column] = limbs_add_high(sums->high[column], a, b);
}

/* Adds the pairs (first + t - j, j) to the columns t from `start` on. The pair in column
 * `diagonal` is (j, j), and is the last. */
INLINE void add_row(struct columns *sums, struct factors f, size_t first, size_t j, size_t start,
                    size_t diagonal) {
    const limb_vec x = f.x[j], y = f.y[j];
    const limb_vec twice = x + x;
    UNROLLED
    for (size_t t = start; t < BLOCK; t++) {
        const size_t i = first + t - j;
        if (t == diagonal) {
            add_product(sums, t, f.square ? x : twice, y);
        } else if (t < diagonal && f.square) {
            add_product(sums, t, twice, f.x[i]);
        } else if (t < diagonal) {
            add_product(sums, t, x + f.x[i], y + f.y[i]);
        }
    }
}

/* Stops the compiler from keeping, and spilling, every limb that it has loaded. */
INLINE void forget_loads(void) {
    __asm__ __volatile__("" : : : "memory");
}

INLINE void add_tile(struct columns *sums, struct factors f, size_t first, size_t j, size_t rows) {
    UNROLLED
    for (size_t row = 0; row < rows; row++) {
        add_row(sums, f, first, j + row, 0, BLOCK);
    }
    forget_loads();
}

INLINE void add_tiles(struct columns *sums, const struct product *p, size_t below, size_t j,
                      size_t rows) {
    add_tile(sums, p->operands, below + 1, j, rows);
    add_tile(sums, p->fold, below, j, rows);
}

/* Everything in the columns above `below` that needs no limb of the quotient from them. */
INLINE void sum_block(struct columns *sums, const struct product *p, size_t below, bool bottom) {
    const size_t top = p->limbs - 1, middle = below / 2;
    const size_t last = below < top ? below : top;
    UNROLLED
    for (size_t row = 0; row <= BLOCK / 2; row++) {
        if (middle + row <= last) {
            add_row(sums, p->fold, below, middle + row, 0, 2 * row);
            if (row > 0) {
                add_row(sums, p->operands, below + 1, middle + row, 0, 2 * row - 1);
            }
        }
    }
    forget_loads();
    size_t j = middle + BLOCK / 2 + 1;
    for (; j + TILE <= last + 1; j += TILE) {
        add_tiles(sums, p, below, j, TILE);
    }
    UNROLLED
    for (size_t rows = TILE / 2; rows > 0; rows /= 2) {
        if (j + rows <= last + 1) {
            add_tiles(sums, p, below, j, rows);
            j += rows;
        }
    }
    UNROLLED
    for (size_t t = 0; t < BLOCK; t++) {
        if (below + 1 + t <= top) {
            add_row(sums, p->operands, below + 1, below + 1 + t, t, bottom ? 2 * t + 1 : BLOCK);
        }
    }
}

/* Brings `excess` up to column c, from 1 to n. */
INLINE void add_excess(struct product *p, size_t c) {
    p->earlier_excess[c - 1] = p->excess;
    p->excess += p->excess_high + p->excess_high;
    p->excess_high = (limb_vec){0};
    if (c < p->limbs) {
        if (!p->operands.square) {
            const limb_vec a = p->operands.x[c], b = p->operands.y[c];
            p->excess = limbs_add_low(p->excess, a, b);
            p->excess_high = limbs_add_high(p->excess_high, a, b);
        }
        const limb_vec q = p->quotient[c - 1], fold = p->fold.y[c - 1];
        p->excess = limbs_add_low(p->excess, q, fold);
        p->excess_high = limbs_add_high(p->excess_high, q, fold);
    }
}

/* Makes column t of the block a limb: of the quotient, or of the result. */
INLINE void finish_column(struct columns *sums, struct product *p, size_t below, size_t t,
                          bool bottom) {
    const size_t c = below + 1 + t, top = p->limbs - 1;
    limb_vec sum = p->high + p->high;
    if (c <= top + 1) {
        add_excess(p, c);
    }
    if (c > top) {
        if (c <= 2 * top) {
            add_product(sums, t, p->last_quotient, p->modulus[c - top]);
        }
        sum += p->earlier_excess[c - top - 1] - p->excess + sums->low[t];
        PIN(sum);
        sum += p->carry;
        p->result[c - top - 1] = sum & LIMB_MASK;
    } else {
        sum += p->carry;
        PIN(sum);
        sum += sums->low[t] - p->excess;
        if (c < top) {
            p->quotient[c] = sum & LIMB_MASK;
        } else {
            p->quotient[c] = (limb_vec){0};
            p->last_quotient = limbs_add_low((limb_vec){0}, sum, *p->inverse) & LIMB_MASK;
            sums->low[t] = sum;
            add_product(sums, t, p->last_quotient, p->modulus[0]);
            sum = sums->low[t];
        }
        add_row(sums, p->fold, below, c, t + 1, bottom ? 2 * t + 2 : BLOCK);
    }
    p->carry = limbs_shift_signed(sum, LIMB_BITS);
    p->high = sums->high[t];
}

INLINE void do_block(struct product *p, size_t below, bool bottom) {
    struct columns sums;
    UNROLLED
    for (size_t t = 0; t < BLOCK; t++) {
        sums.low[t] = sums.high[t] = (limb_vec){0};
    }
    sum_block(&sums, p, below, bottom);
    UNROLLED
    for (size_t t = 0; t < BLOCK; t++) {
        if (below + 1 + t < 2 * p->limbs) {
            finish_column(&sums, p, below, t, bottom);
        }
    }
    forget_loads();
}

INLINE void multiply(bn_lane_word *result, struct factors operands, const bn_lane_word *folds,
                     bn_lane_word *work, size_t limbs, bool unrolled) {
    limb_vec *quotient = (limb_vec *)work + 1;
    const limb_vec *modulus = (const limb_vec *)folds;
    const limb_vec zero = {0};
    const limb_vec low = limbs_add_low(zero, operands.x[0], operands.y[0]);
    const limb_vec high = limbs_add_high(zero, operands.x[0], operands.y[0]);
    struct product p = {
        .limbs = limbs,
        .operands = operands,
        .fold = {quotient, modulus + limbs, false},
        .modulus = modulus,
        .inverse = (const limb_vec *)work,
        .result = (limb_vec *)result,
        .quotient = quotient,
        .earlier_excess = quotient + limbs,
        .carry = low >> LIMB_BITS,
        .high = operands.square ? high : (limb_vec)(high + high),
        .excess = operands.square ? zero : low,
        .excess_high = operands.square ? zero : high,
    };
    quotient[0] = low & LIMB_MASK;
    do_block(&p, 0, true);
    if (unrolled) {
        UNROLLED
        for (size_t below = BLOCK; below + 1 < 2 * limbs; below += BLOCK) {
            do_block(&p, below, false);
        }
    } else {
        for (size_t below = BLOCK; below + 1 < 2 * limbs; below += BLOCK) {
            do_block(&p, below, false);
        }
    }
}

#define KERNEL(name, is_square, count, unrolled)                                                   \
    static void name(bn_lane_word *result, const bn_lane_word *a, const bn_lane_word *b,           \
                     const bn_lane_word *folds, bn_lane_word *work, size_t limbs) {                \
        (void)limbs;                                                                               \
        const struct factors operands = {(const limb_vec *)a,                                      \
                                         (const limb_vec *)((is_square) ? a : b), is_square};      \
        multiply(result, operands, folds, work, count, unrolled);                                  \
    }

KERNEL(multiply_any, false, limbs, false)
KERNEL(square_any, true, limbs, false)
KERNEL(multiply_11, false, 11, true)
KERNEL(square_11, true, 11, true)
KERNEL(multiply_21, false, 21, true)
KERNEL(square_21, true, 21, true)

#define SIZE(limbs, kernels) IFMA_SIZE(limbs, LIMB_BITS, multiply_##kernels, square_##kernels)

const struct bn_lane_size bn_ifma_lane_sizes[] = {
    SIZE(6, any),  SIZE(8, any),   SIZE(11, 11),   SIZE(16, any), SIZE(21, 21),
    SIZE(26, any), SIZE(31, any),  SIZE(41, any),  SIZE(51, any), SIZE(61, any),
    SIZE(81, any), SIZE(121, any), SIZE(161, any), {0},
};
