/* Limb-parallel Montgomery multiplication, of one number or of two whose limbs alternate.
 *
 * The running sum stays in vectors, and moves down by a limb in each row. Reduction folds, as on
 * the eight lanes: the limb that drops out is multiplied by 1 / radix mod m. So a row waits for one
 * multiplication of the row before, where Montgomery's would wait for two. */
#define VEC_BYTES 64
#include "aesni/lanes/ifma.h"
#include "aesni/vector/limbs.h"

enum { MAX_VECTORS = 15 }; /* a bit for each limb fits in 128 */

/* Moves the sum down by a limb, keeps the carry of the lowest, and adds `row`. */
INLINE void next_row(limb_vec sum[], const limb_vec row[], size_t vectors, size_t lanes) {
    const limb_vec carry = limbs_first(sum[0] >> IFMA_BITS, lanes);
    UNROLLED
    for (size_t v = 0; v < vectors; v++) {
        sum[v] = limbs_move_down(sum[v], v + 1 < vectors ? sum[v + 1] : (limb_vec){0}, lanes);
        if (v == 0) {
            sum[v] += carry;
            PIN(sum[v]);
        }
        sum[v] += row[v];
    }
}

/* After one round of carries a limb overflows by 1 at most. Where that ripples to is found by
 * adding integers that have a bit for each limb. */
INLINE void store_with_carries(limb_vec *result, limb_vec sum[], size_t vectors, size_t lanes) {
    const limb_vec full = limbs_broadcast(IFMA_MASK);
    limb_vec carries_below = {0};
    bn_double_limb overflows = 0, passes = 0, receives = 0;
    UNROLLED
    for (size_t v = 0; v < vectors; v++) {
        const limb_vec carries = sum[v] >> IFMA_BITS;
        sum[v] = (sum[v] & full) + limbs_move_up(carries, carries_below, lanes);
        carries_below = carries;
        overflows |= (bn_double_limb)limbs_above(sum[v], full) << VEC_LIMBS * v;
        passes |= (bn_double_limb)limbs_above(sum[v], full - 1) << VEC_LIMBS * v;
    }
    UNROLLED
    for (size_t lane = 0; lane < lanes; lane++) {
        const bn_double_limb own = ~(bn_double_limb)0 / ((1U << lanes) - 1) << lane;
        const bn_double_limb starts = overflows & own, goes_on = passes | ~own;
        receives |= ((starts + goes_on) ^ starts ^ goes_on) & own;
    }
    UNROLLED
    for (size_t v = 0; v < vectors; v++) {
        result[v] = limbs_add_bits(sum[v], (uint8_t)(receives >> VEC_LIMBS * v)) & full;
    }
}

INLINE void multiply(limb_vec *result, const limb_vec *a, const bn_lane_word *b, const limb_vec *m,
                     limb_vec inverse, size_t limbs, size_t vectors, size_t lanes) {
    const limb_vec *fold = m + vectors;
    const limb_vec zero = {0};
    limb_vec sum[MAX_VECTORS], row[MAX_VECTORS];
    limb_vec factor = limbs_load_repeated(b, lanes), quotient = zero;
    UNROLLED
    for (size_t v = 0; v < vectors; v++) {
        sum[v] = limbs_add_low(zero, a[v], factor);
    }
    for (size_t i = 1; i < limbs; i++) {
        const limb_vec next_factor = limbs_load_repeated(b + i * lanes, lanes);
        const limb_vec next_quotient = limbs_repeat(sum[0], lanes);
        const limb_vec carry = limbs_first(sum[0] >> IFMA_BITS, lanes);
        UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            const limb_vec x = a[v], y = fold[v];
            limb_vec terms =
                limbs_add_high(limbs_add_low(limbs_new_zero(), x, next_factor), x, factor);
            terms = limbs_add_low(limbs_add_high(terms, y, quotient), y, next_quotient);
            sum[v] = limbs_move_down(sum[v], v + 1 < vectors ? sum[v + 1] : zero, lanes);
            if (v == 0) {
                sum[v] += carry;
                PIN(sum[v]);
            }
            sum[v] += terms;
        }
        factor = next_factor;
        quotient = next_quotient;
    }
    const limb_vec last = limbs_add_low(zero, limbs_repeat(sum[0], lanes), inverse);
    UNROLLED
    for (size_t v = 0; v < vectors; v++) {
        sum[v] = limbs_add_low(sum[v], m[v], last);
        row[v] = limbs_add_high(limbs_add_high(zero, a[v], factor), fold[v], quotient);
        row[v] = limbs_add_high(row[v], m[v], last);
    }
    next_row(sum, row, vectors, lanes);
    store_with_carries(result, sum, vectors, lanes);
}

#define KERNEL(lanes, vectors)                                                                     \
    static void multiply_x##lanes##_##vectors(bn_lane_word *result, const bn_lane_word *a,         \
                                              const bn_lane_word *b, const bn_lane_word *folds,    \
                                              bn_lane_word *work, size_t limbs) {                  \
        multiply((limb_vec *)result, (const limb_vec *)a, b, (const limb_vec *)folds,              \
                 *(const limb_vec *)work, limbs, vectors, lanes);                                  \
    }
#define KERNELS(vectors) KERNEL(1, vectors) KERNEL(2, vectors)

KERNELS(2)
KERNELS(3)
KERNELS(4)
KERNELS(5)
KERNELS(8)
KERNELS(10)
KERNELS(15)

#define SIZE(lanes, limbs, vectors)                                                                \
    IFMA_SIZE(limbs, IFMA_BITS, multiply_x##lanes##_##vectors, multiply_x##lanes##_##vectors, NULL)

const struct bn_lane_size bn_ifma_x1_sizes[] = {
    SIZE(1, 10, 2), SIZE(1, 20, 3),  SIZE(1, 30, 4),   SIZE(1, 40, 5),
    SIZE(1, 60, 8), SIZE(1, 80, 10), SIZE(1, 120, 15), {0},
};
const struct bn_lane_size bn_ifma_x2_sizes[] = {
    SIZE(2, 6, 2),  SIZE(2, 10, 3),  SIZE(2, 16, 4),  SIZE(2, 20, 5),
    SIZE(2, 30, 8), SIZE(2, 40, 10), SIZE(2, 60, 15), {0},
};
