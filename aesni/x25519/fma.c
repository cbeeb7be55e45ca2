/* The FMA kernels: four jobs, and a lone job that has its four coordinates in the lanes. */
#include "aesni/x25519/field_fma.h"

#define BASE_TABLE x25519_table_fma
#include "aesni/x25519/curve.h"

const struct x25519_kernels x25519_fma = {LANES, {multiply_base, multiply_any}};

/* Comments list the lanes from the first. */

#define WITH_LANES(lanes, from, others) ((limb)_mm256_blend_pd(others, from, lanes))
#define PERMUTE(a, i, j, k, l) ((limb)_mm256_permute4x64_pd(a, _MM_SHUFFLE(l, k, j, i)))
enum { LANE_0 = 1, LANE_1 = 2, LANE_2 = 4, LANE_3 = 8 };

/* (a, b, c, d) gives (b, a, d, c). */
INLINE limb swap_neighbours(limb a) {
    return _mm256_permute_pd(a, 5);
}

/* (a, b, c, d) gives (a + b, a - b, c + d, c - d). */
INLINE limb butterfly(limb a) {
    return fused(a, (limb){1, -1, 1, -1}, swap_neighbours(a));
}

/* The ladder of curve.h, in two multiplications and a squaring a step. */
static void lone_any(struct fraction *results, const struct aesni_job *jobs, size_t count) {
    word scalars[WORDS];
    struct factor x1, left = {0}, right = {{{1, 1, 1, 1}}}, sums;
    struct product points, products, swapped, squares;
    read_scalars(scalars, jobs, count);
    read_points(&x1, jobs, count);
    EACH_LIMB(k) {
        left.limbs[k] = WITH_LANES(LANE_2, x1.limbs[k], ((limb){!k, 0, 0, !k}));
    }
    multiply(&points, &left, &right); /* x2, z2, x3, z3 */
    for (int bit = TOP_BIT; bit >= 0; bit--) {
        const word second = doubles_the_sum(scalars, bit) & (word){UINT64_MAX, UINT64_MAX};
        EACH_LIMB(k) {
            const limb abcd = butterfly(points.limbs[k]);
            const limb cdab = _mm256_permute2f128_pd(abcd, abcd, 1);
            left.limbs[k] = limb_choose(second, cdab, abcd);
            right.limbs[k] = WITH_LANES(LANE_2 | LANE_3, swap_neighbours(cdab), left.limbs[k]);
        }
        multiply(&products, &left, &right); /* AA, BB, CB, DA */
        EACH_LIMB(k) {
            sums.limbs[k] = butterfly(products.limbs[k]); /* unused, E, CB + DA, CB - DA */
            swapped.limbs[k] = swap_neighbours(products.limbs[k]);
        }
        square(&squares, &sums);
        add_small_times(&right, &swapped, (limb){0, A24}, &sums); /* BB, AA + a24 E */
        EACH_LIMB(k) {
            const limb with_aa = WITH_LANES(LANE_0, products.limbs[k], sums.limbs[k]);
            const limb with_sum = WITH_LANES(LANE_2, sums.limbs[k], right.limbs[k]);
            right.limbs[k] = WITH_LANES(LANE_3, x1.limbs[k], with_sum);
            left.limbs[k] = WITH_LANES(LANE_3, squares.limbs[k], with_aa);
        }
        multiply(&points, &left, &right);
    }
    EACH_LIMB(k) {
        left.limbs[k] = points.limbs[k];
        right.limbs[k] = swap_neighbours(points.limbs[k]);
    }
    write_fractions(results, count, &left, &right);
}

INLINE limb gather(limb first, limb second, limb third, limb fourth) {
    return WITH_LANES(LANE_2 | LANE_3, WITH_LANES(LANE_3, fourth, third),
                      WITH_LANES(LANE_1, second, first));
}

/* The additions of curve.h, in two multiplications each. */
static void lone_base(struct fraction *results, const struct aesni_job *jobs, size_t count) {
    word scalars[WORDS];
    struct point point;
    struct entry entry;
    struct factor left, right;
    struct product sum, products;
    read_scalars(scalars, jobs, count);
    look_up_start(&point, scalars);
    EACH_LIMB(k) {
        sum.limbs[k] =
            gather(point.y.limbs[k], point.x.limbs[k], point.z.limbs[k], point.t.limbs[k]);
    }
    for (int row = 0; row < WINDOWS; row++) {
        look_up_entry(&entry, scalars, row);
        EACH_LIMB(k) {
            const limb dxy = (limb)((word)entry.dxy.limbs[k] ^ entry.negated << 63);
            right.limbs[k] = gather(entry.half_sum.limbs[k], entry.half_difference.limbs[k],
                                    (limb)REPEAT(!k), dxy);
            left.limbs[k] = WITH_LANES(LANE_0 | LANE_1, butterfly(sum.limbs[k]), sum.limbs[k]);
        }
        multiply(&products, &left, &right); /* B, A, Z, C */
        EACH_LIMB(k) {
            const limb hegf = butterfly(products.limbs[k]);
            left.limbs[k] = PERMUTE(hegf, 0, 1, 2, 1);
            right.limbs[k] = PERMUTE(hegf, 2, 3, 3, 0);
        }
        multiply(&sum, &left, &right); /* Y, X, Z, T */
    }
    EACH_LIMB(k) {
        point.y.limbs[k] = sum.limbs[k];
        point.z.limbs[k] = PERMUTE(sum.limbs[k], 2, 2, 2, 2);
    }
    write_u(results, count, &point);
}

const struct x25519_kernels x25519_fma_lone = {1, {lone_base, lone_any}};
