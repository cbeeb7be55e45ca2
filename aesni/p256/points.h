/* The point formulas, for any field_*.h. Neighbouring products are independent where they can be,
 * so that the processor overlaps them.
 *
 * A field defines `fe`, which is FE_LIMBS of `lane_word` and holds an element for each of LANES
 * jobs, and these functions. An element's *weight* bounds its limbs.
 *
 *   fe_one, fe_reduce    weight 1. fe_reduce takes a weight of up to 4
 *   fe_add, fe_subtract  add the weights
 *   fe_negate_if         keeps the weight; the mask is 0 or all ones in each lane
 *   fe_factor            keeps the weight, and must come between those three and a product
 *   fe_multiply          weight 1, from two weights whose product is at most 4; and so fe_square
 *   fe_from_words        from a * 2^256 mod p. It may only be multiplied by a weight of 1
 *   fe_to_words          a product, times a constant, as five words of a number below 2p
 *
 * Coordinates have weight 1. No formula here is right for the point at infinity, nor an addition
 * for equal or opposite points: multiply.h shows that none occurs. */
#ifndef AESNI_P256_POINTS_H
#define AESNI_P256_POINTS_H

/* The point (x, y), or (x / z^2, y / z^3) for a z that is kept elsewhere. */
struct pair {
    fe x, y;
};

struct jacobian {
    struct pair pair;
    fe z; /* a factor of weight up to 2 */
};

/* Powers of z serve better than z where nothing is doubled. */
struct xyzz {
    struct pair pair;
    fe zz, zzz;
};

/* What an addition leaves beside its sum. */
struct by_products {
    fe h, hh, hhh;     /* the sum's z is h times the old one. h has weight 2 */
    struct pair first; /* the first point, for the new z */
};

INLINE fe fe_twice(fe a) {
    return fe_add(a, a);
}

/* a + b, which have the same z. `sum` may be `a`. */
INLINE void add_same_z(struct pair *sum, struct by_products *left, const struct pair *a,
                       const struct pair *b) {
    fe rr, product;
    left->h = fe_factor(fe_subtract(b->x, a->x));
    fe_square(&left->hh, &left->h);
    const fe r = fe_factor(fe_subtract(b->y, a->y));
    fe_square(&rr, &r);
    fe_multiply(&left->hhh, &left->h, &left->hh);
    fe_multiply(&left->first.x, &a->x, &left->hh);
    fe_multiply(&left->first.y, &a->y, &left->hhh);
    sum->x = fe_reduce(fe_subtract(fe_subtract(rr, left->hhh), fe_twice(left->first.x)));
    const fe run = fe_factor(fe_subtract(left->first.x, sum->x));
    fe_multiply(&product, &r, &run);
    sum->y = fe_reduce(fe_subtract(product, left->first.y));
}

/* Multiplies the z of `a`, given that factor's square and cube. */
INLINE void rescale(struct pair *result, const struct pair *a, const fe *square, const fe *cube) {
    fe_multiply(&result->x, &a->x, square);
    fe_multiply(&result->y, &a->y, cube);
}

INLINE void rescale_by(struct pair *result, const struct pair *a, const fe *factor) {
    fe square, cube;
    fe_square(&square, factor);
    fe_multiply(&cube, &square, factor);
    rescale(result, a, &square, &cube);
}

/* These two add a point whose z is 1, or subtract it in the lanes that are `negative`. */

OUT_OF_LINE void xyzz_add(struct xyzz *sum, const struct pair *point, lane_word negative) {
    struct pair addend;
    struct by_products left;
    rescale(&addend, point, &sum->zz, &sum->zzz);
    addend.y = fe_negate_if(addend.y, negative);
    add_same_z(&sum->pair, &left, &sum->pair, &addend);
    fe_multiply(&sum->zz, &sum->zz, &left.hh);
    fe_multiply(&sum->zzz, &sum->zzz, &left.hhh);
}

OUT_OF_LINE void jacobian_add(struct jacobian *sum, const struct pair *point, lane_word negative) {
    struct pair addend;
    struct by_products left;
    rescale_by(&addend, point, &sum->z);
    addend.y = fe_negate_if(addend.y, negative);
    add_same_z(&sum->pair, &left, &sum->pair, &addend);
    fe_multiply(&sum->z, &sum->z, &left.h);
}

/* Doubles a point of y^2 = x^3 + ax + b, `times` times. The loop keeps w = a * z^4, and twice y,
 * which removes most of the formula's small multiples. */
OUT_OF_LINE void jacobian_double(struct jacobian *point, const fe *a, int times) {
    fe *x = &point->pair.x, *z = &point->z;
    fe w, xx, yy, yyyy, s, product;
    fe y = fe_factor(fe_twice(point->pair.y));
    fe_square(&w, z);
    fe_square(&xx, x);
    fe_square(&w, &w);
    fe_square(&yy, &y);
    fe_multiply(&w, &w, a);
    for (;;) {
        fe_multiply(&s, x, &yy);
        const fe slope = fe_reduce(fe_add(fe_twice(xx), fe_add(xx, w)));
        fe_square(&product, &slope);
        fe_square(&yyyy, &yy);
        *x = fe_reduce(fe_subtract(product, fe_twice(s)));
        const fe run = fe_factor(fe_subtract(s, *x));
        fe_multiply(&product, &slope, &run);
        fe_multiply(z, z, &y);
        y = fe_reduce(fe_subtract(fe_twice(product), yyyy));
        if (--times == 0) {
            break;
        }
        fe_square(&yy, &y);
        fe_multiply(&w, &w, &yyyy);
        fe_square(&xx, x);
    }
    /* Doubling z is cheaper than halving y. */
    *x = fe_reduce(fe_twice(fe_twice(*x)));
    point->pair.y = fe_reduce(fe_twice(fe_twice(y)));
    *z = fe_factor(fe_twice(*z));
}

#endif
