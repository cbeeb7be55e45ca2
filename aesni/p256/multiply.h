/* Scalar multiplication, with a job in each lane of the field_*.h that was included first.
 *
 * Scalars are written in odd digits, so no digit is 0 and no sum starts at infinity. An odd k below
 * 2^256 in magnitude is, in just one way, the sum of +2^i or -2^i for each i below 256. The signs
 * of a window make its digit. An even scalar is replaced by k - n, so 0 < |k| < n. The proofs below
 * take k as positive; a negative k has the same sums, negated.
 *
 * Adding T times a point to S times it goes wrong only if n divides S + T or S - T. Both are sums
 * of odd digits at distinct places. So they are not 0, and are below 2^256 in magnitude, and only
 * n and -n need to be ruled out. In the last addition S + T is k. There S - T is k with one digit
 * negated, and its top digit is positive. It is n only if k is n with that digit negated, which
 * exceeds n if n's digit is negative. Both methods therefore end at a window where it is. */
#ifndef AESNI_P256_MULTIPLY_H
#define AESNI_P256_MULTIPLY_H

#include "aesni/p256/lookup.h"
#include "aesni/p256/points.h"

#include <cipherbed/backend.h>

/* words[i][job] is word i of that job's number. */
typedef uint64_t group_words[4][P256_GROUP];

INLINE lane_word load_lanes(const uint64_t *from) {
    lane_word word;
    memcpy(&word, from, sizeof word);
    return word;
}

INLINE fe load_element(group_words words, size_t job) {
    return fe_from_words((lane_word[]){load_lanes(&words[0][job]), load_lanes(&words[1][job]),
                                       load_lanes(&words[2][job]), load_lanes(&words[3][job])});
}

static void put_number(group_words words, size_t job, p256_number a) {
    for (int i = 0; i < 4; i++) {
        words[i][job] = a.limb[i];
    }
}

/* Writes x * zzz, y * zz and zz * zzz, whose ratios do not depend on the field's R. */
OUT_OF_LINE void store_points(struct p256_projective *results, size_t count,
                              const struct xyzz *point) {
    fe products[3];
    fe_multiply(&products[0], &point->pair.x, &point->zzz);
    fe_multiply(&products[1], &point->pair.y, &point->zz);
    fe_multiply(&products[2], &point->zz, &point->zzz);
    union {
        lane_word words[5];
        uint64_t lanes[5][LANES];
    } out;
    for (int i = 0; i < 3; i++) {
        fe_to_words(out.words, products[i]);
        for (size_t j = 0; j < count && j < LANES; j++) {
            const p256_number low = {
                {out.lanes[0][j], out.lanes[1][j], out.lanes[2][j], out.lanes[3][j]}};
            p256_number *const to[] = {&results[j].x, &results[j].y, &results[j].z};
            *to[i] = number_reduce(low, -out.lanes[4][j], P256_P);
        }
    }
}

/* Wipes what the formulas and their products have left on the stack below the caller. */
OUT_OF_LINE void wipe_callees(void) {
    uint8_t stack[16 * sizeof(fe) + 512];
    cb_wipe(stack, sizeof stack);
}

/* ---- Digits ---------------------------------------------------------------------------------- */

/* Bit i is set for +2^i, and clear for -2^i. That is (k + 2^256 - 1) / 2 for the odd k. */
static p256_number signs_of(p256_number scalar) {
    const uint64_t odd = scalar.limb[0] & 1;
    p256_number less = scalar;
    number_subtract(&less, P256_N);
    p256_number signs = number_select(odd, scalar, less);
    for (int i = 0; i < 4; i++) {
        signs.limb[i] = signs.limb[i] >> 1 | (i < 3 ? signs.limb[i + 1] : odd) << 63;
    }
    return signs;
}

struct digit {
    lane_word entry;    /* the magnitude is 2 * entry + 1 */
    lane_word negative; /* 0 or all ones */
};

INLINE struct digit digit_at(group_words signs, size_t job, size_t place, size_t bits) {
    lane_word window = load_lanes(&signs[place / 64][job]) >> place % 64;
    if (place % 64 + bits > 64) {
        window |= load_lanes(&signs[place / 64 + 1][job]) << (64 - place % 64);
    }
    const lane_word negative = (window >> (bits - 1) & 1) - 1;
    return (struct digit){(window ^ negative) & ((UINT64_C(1) << (bits - 1)) - 1), negative};
}

/* ---- The generator --------------------------------------------------------------------------- */

/* Each window of 8 bits has a table, so nothing is doubled. They are added from number 27 round to
 * number 26, where n's digit is -255. Until that last one, S + T and S - T lie within 2^208 of an
 * odd multiple of 2^216. They are not n or -n, which lie within 2^192 of an even multiple. */
enum { FIRST_WINDOW = 27 };

static void multiply_generator(struct p256_projective *results, group_words signs, size_t count) {
    struct {
        uint8_t entries[BASE_WINDOWS][P256_GROUP];
        group_words found[2];
        struct pair point;
        struct xyzz sums[P256_GROUP / LANES];
    } work;
    memset(work.entries, 0, sizeof work.entries);
    for (size_t job = 0; job < count; job++) {
        for (size_t i = 0; i < 4; i++) { /* as digit_at, for eight windows */
            const uint64_t negative = ~signs[i][job] >> 7 & 0x0101010101010101;
            const uint64_t entries = (signs[i][job] ^ negative * 0xff) & 0x7f7f7f7f7f7f7f7f;
            UNROLLED for (size_t byte = 0; byte < 8; byte++) {
                work.entries[8 * i + byte][job] = (uint8_t)(entries >> 8 * byte);
            }
        }
    }
    for (size_t step = 0; step < BASE_WINDOWS; step++) {
        const size_t window = (FIRST_WINDOW + step) % BASE_WINDOWS;
        look_up_base(work.found, window, work.entries[window]);
        for (size_t job = 0; job < count; job += LANES) {
            struct xyzz *sum = &work.sums[job / LANES];
            work.point.x = load_element(work.found[0], job);
            work.point.y = load_element(work.found[1], job);
            const lane_word negative = digit_at(signs, job, 8 * window, 8).negative;
            if (step > 0) {
                xyzz_add(sum, &work.point, negative);
            } else {
                sum->zz = sum->zzz = fe_one();
                rescale(&sum->pair, &work.point, &sum->zz, &sum->zzz);
                sum->pair.y = fe_reduce(fe_negate_if(sum->pair.y, negative));
            }
        }
    }
    for (size_t job = 0; job < count; job += LANES) {
        store_points(results + job, count - job, &work.sums[job / LANES]);
    }
    wipe_callees();
    cb_wipe(&work, sizeof work);
}

/* ---- Any point ------------------------------------------------------------------------------- */

/* Windows of 5 bits go from the top down, below a lone top bit. Until the last, S + T and S - T
 * are below 2^251. In the last, n's digit is -15. */
enum { WINDOW_BITS = 5, ENTRIES = 1 << (WINDOW_BITS - 1), TOP_BIT = 255 };

INLINE fe times_minus_three(fe a) {
    return fe_reduce(fe_subtract((fe){0}, fe_add(a, fe_twice(a))));
}

/* Fills `table` with 1, 3, ..., 31 times its first entry, all for one z. It adds twice the point to
 * odd multiples, which are never that or its opposite. */
static void odd_multiples(struct pair table[ENTRIES], fe *z) {
    struct jacobian twice = {table[0], fe_one()};
    const fe a = times_minus_three(fe_one());
    jacobian_double(&twice, &a, 1);
    rescale_by(&table[0], &table[0], &twice.z);
    fe growth[ENTRIES - 1];
    for (int i = 0; i < ENTRIES - 1; i++) {
        struct by_products left;
        add_same_z(&table[i + 1], &left, &twice.pair, &table[i]);
        twice.pair = left.first;
        growth[i] = left.h;
    }
    for (int i = ENTRIES - 2; i >= 0; i--) {
        if (i > 0) {
            fe_multiply(&growth[i - 1], &growth[i - 1], &growth[i]);
        }
        rescale_by(&table[i], &table[i], &growth[i]);
    }
    fe_multiply(z, &twice.z, &growth[0]);
}

INLINE void look_up(struct pair *found, const struct pair table[ENTRIES], lane_word entry) {
    struct pair sum = {0};
    for (uint64_t i = 0; i < ENTRIES; i++) {
        const lane_word mask = lanes_equal(entry, i);
        UNROLLED for (int j = 0; j < FE_LIMBS; j++) {
            sum.x.limb[j] |= table[i].x.limb[j] & mask;
            sum.y.limb[j] |= table[i].y.limb[j] & mask;
        }
    }
    *found = sum;
}

/* The table's entries share a z, so they are affine points of the isomorphic curve whose a is
 * -3 * z^4. The sum is made on that curve, with the cheaper addition and no inversion. */
static void multiply_point(struct p256_projective *results, group_words signs,
                           group_words points[2], size_t job, size_t count) {
    struct pair table[ENTRIES];
    fe table_z, a;
    const fe one = fe_one();
    table[0] = (struct pair){load_element(points[0], job), load_element(points[1], job)};
    rescale(&table[0], &table[0], &one, &one);
    odd_multiples(table, &table_z);
    fe_square(&a, &table_z);
    fe_square(&a, &a);
    a = times_minus_three(a);

    struct {
        struct jacobian sum;
        struct pair found;
        struct xyzz result;
    } work = {.sum = {table[0], one}};
    struct jacobian *sum = &work.sum;
    sum->pair.y = fe_reduce(fe_negate_if(sum->pair.y, digit_at(signs, job, TOP_BIT, 1).negative));
    for (int place = TOP_BIT - WINDOW_BITS; place >= 0; place -= WINDOW_BITS) {
        jacobian_double(sum, &a, WINDOW_BITS);
        const struct digit digit = digit_at(signs, job, (size_t)place, WINDOW_BITS);
        look_up(&work.found, table, digit.entry);
        jacobian_add(sum, &work.found, digit.negative);
    }
    fe_multiply(&sum->z, &sum->z, &table_z);
    work.result.pair = sum->pair;
    fe_square(&work.result.zz, &sum->z);
    fe_multiply(&work.result.zzz, &work.result.zz, &sum->z);
    store_points(results + job, count - job, &work.result);
    wipe_callees();
    cb_wipe(&work, sizeof work);
}

/* A p256_multiply_points. Spare lanes work on zeros, and their results are dropped. */
OUT_OF_LINE void multiply(struct p256_projective *results, const p256_number *scalars,
                          const struct p256_affine *points, size_t count) {
    group_words signs = {0};
    for (size_t job = 0; job < count; job++) {
        put_number(signs, job, signs_of(scalars[job]));
    }
    if (points) {
        group_words coordinates[2] = {0};
        for (size_t job = 0; job < count; job++) {
            put_number(coordinates[0], job, points[job].x);
            put_number(coordinates[1], job, points[job].y);
        }
        for (size_t job = 0; job < count; job += LANES) {
            multiply_point(results, signs, coordinates, job, count);
        }
    } else {
        multiply_generator(results, signs, count);
    }
    cb_wipe(signs, sizeof signs);
}

#endif
