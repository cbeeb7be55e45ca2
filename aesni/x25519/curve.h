/* Scalar multiplication with a job in each lane. A source includes one field_*.h, defines
 * BASE_TABLE as the table for that field, and then includes this file. */
#ifndef AESNI_X25519_CURVE_H
#define AESNI_X25519_CURVE_H

#include "aesni/x25519/field.h"
#include "aesni/x25519/kernels.h"

#include <immintrin.h>
#include <string.h>

enum { WORDS = X25519_BYTES / 8, TOP_BIT = 254, CLEARED_BITS = 3 };

/* ---- Into the lanes, and out ----------------------------------------------------------------- */

/* A number of 255 bits from each job. A spare lane repeats the first job. */
static void read_numbers(word *words, const struct aesni_job *jobs, size_t count, size_t offset) {
    uint64_t lanes[WORDS][LANES];
    for (size_t lane = 0; lane < LANES; lane++) {
        UNROLLED for (size_t i = 0; i < WORDS; i++) {
            memcpy(&lanes[i][lane], jobs[lane < count ? lane : 0].in + offset + 8 * i, 8);
        }
    }
    memcpy(words, lanes, sizeof lanes);
    words[WORDS - 1] &= LOW_BITS(63);
}

INLINE word bits_at(const word *words, int start, int count) {
    const int i = start / 64, shift = start % 64;
    word bits = words[i] >> shift;
    if (shift + count > 64 && i + 1 < WORDS) {
        bits |= words[i + 1] << (64 - shift);
    }
    return bits & LOW_BITS(count);
}

static void read_scalars(word *scalars, const struct aesni_job *jobs, size_t count) {
    read_numbers(scalars, jobs, count, 0);
    scalars[0] &= ~LOW_BITS(CLEARED_BITS);
    scalars[WORDS - 1] |= UINT64_C(1) << TOP_BIT % 64;
}

static void read_points(struct factor *u, const struct aesni_job *jobs, size_t count) {
    word words[WORDS];
    read_numbers(words, jobs, count, X25519_BYTES);
    EACH_LIMB(k) {
        u->limbs[k] = limb_from_integer(bits_at(words, LIMB_START(k), LIMB_BITS(k)), k);
    }
}

static void to_fraction_limbs(uint64_t lanes[FRACTION_LIMBS][LANES], const struct factor *a) {
    word out[FRACTION_LIMBS] = {0};
    EACH_LIMB(k) {
        const int i = LIMB_START(k) / FRACTION_BITS, shift = LIMB_START(k) % FRACTION_BITS;
        const word integer = limb_to_integer(a->limbs[k], k);
        if (i + 1 < FRACTION_LIMBS) {
            out[i] += integer << shift & LOW_BITS(FRACTION_BITS);
            out[i + 1] += integer >> (FRACTION_BITS - shift);
        } else {
            out[i] += integer << shift;
        }
    }
    memcpy(lanes, out, sizeof out);
}

static void write_fractions(struct fraction *results, size_t count, const struct factor *top,
                            const struct factor *bottom) {
    uint64_t tops[FRACTION_LIMBS][LANES], bottoms[FRACTION_LIMBS][LANES];
    to_fraction_limbs(tops, top);
    to_fraction_limbs(bottoms, bottom);
    for (size_t lane = 0; lane < count; lane++) {
        UNROLLED for (int i = 0; i < FRACTION_LIMBS; i++) {
            results[lane].top[i] = tops[i][lane];
            results[lane].bottom[i] = bottoms[i][lane];
        }
    }
#ifdef __AVX__ /* every kernel ends here */
    _mm256_zeroupper();
#endif
}

INLINE void choose(struct factor *out, word mask, const struct factor *ones,
                   const struct factor *zeros) {
    EACH_LIMB(k) {
        out->limbs[k] = limb_choose(mask, ones->limbs[k], zeros->limbs[k]);
    }
}

INLINE struct product one(void) {
    return (struct product){{limb_from_integer((word){0} + 1, 0)}};
}

/* ---- Any point: Montgomery's ladder ---------------------------------------------------------- */

/* A step leaves a doubled point in (x2, z2) and a sum in (x3, z3). The sum is the same whichever
 * way round they are, so they are never swapped: this says where to double the second. */
INLINE word doubles_the_sum(const word *scalars, int bit) {
    return -(bits_at(scalars, bit, 1) ^ bits_at(scalars, bit + 1, 1));
}

/* The names are RFC 7748's. Neighbouring multiplications are independent, so that they overlap. */
static void multiply_any(struct fraction *results, const struct aesni_job *jobs, size_t count) {
    word scalars[WORDS];
    struct factor x1, a, b, c, d, e, f;
    read_scalars(scalars, jobs, count);
    read_points(&x1, jobs, count);
    struct product x2 = one(), z2 = {0}, x3, z3 = one(), aa, bb, da, cb;
    as_factor(&a, &x2);
    multiply(&x3, &x1, &a);
    for (int bit = TOP_BIT; bit >= 0; bit--) {
        const word second = doubles_the_sum(scalars, bit);
        add(&a, &x2, &z2);
        subtract(&b, &x2, &z2);
        subtract(&d, &x3, &z3);
        add(&c, &x3, &z3);
        multiply(&da, &d, &a);
        choose(&a, second, &c, &a);
        multiply(&cb, &c, &b);
        choose(&b, second, &d, &b);
        square(&aa, &a);
        subtract(&d, &da, &cb);
        square(&bb, &b);
        add(&c, &da, &cb);
        square(&z3, &d);
        subtract(&e, &aa, &bb);
        as_factor(&a, &aa);
        as_factor(&b, &bb);
        square(&x3, &c);
        add_a24_times(&f, &aa, &e);
        as_factor(&d, &z3);
        multiply(&z3, &d, &x1);
        multiply(&x2, &a, &b);
        multiply(&z2, &e, &f);
    }
    as_factor(&a, &x2);
    as_factor(&b, &z2);
    write_fractions(results, count, &a, &b);
}

/* ---- The base point: a sum of table entries, on the equivalent Edwards curve ----------------- */

/* kernelgen/x25519.py writes the table, and explains it. */
enum { WINDOW_BITS = 5, WINDOWS = 50, COORDINATES = 3 };
extern const uint64_t BASE_TABLE[WINDOWS + 1][COORDINATES][LIMBS][TABLE_ENTRIES];

INLINE void look_up(limb *out, int row, int coordinate, word index) {
    EACH_LIMB(k) {
        out[k] = limb_look_up(BASE_TABLE[row][coordinate][k], index);
    }
}

/* A point in extended coordinates: x = X/Z, y = Y/Z and xy = T/Z. */
struct point {
    struct product x, y, z, t;
};

static void look_up_start(struct point *start, const word *scalars) {
    const word index = bits_at(scalars, CLEARED_BITS + WINDOW_BITS * WINDOWS, 2);
    look_up(start->x.limbs, WINDOWS, 0, index);
    look_up(start->y.limbs, WINDOWS, 1, index);
    look_up(start->t.limbs, WINDOWS, 2, index);
    start->z = one();
}

/* A point to add. Where it is `negated`, its first two parts are already swapped. */
struct entry {
    struct factor half_sum, half_difference, dxy;
    word negated;
};

INLINE void look_up_entry(struct entry *entry, const word *scalars, int row) {
    const word window = bits_at(scalars, CLEARED_BITS + WINDOW_BITS * row, WINDOW_BITS);
    const word negated = (window >> (WINDOW_BITS - 1)) - 1;
    const word index = (window ^ negated) & (TABLE_ENTRIES - 1);
    EACH_LIMB(k) {
        const limb first = limb_look_up(BASE_TABLE[row][0][k], index);
        const limb second = limb_look_up(BASE_TABLE[row][1][k], index);
        entry->half_sum.limbs[k] = limb_choose(negated, second, first);
        entry->half_difference.limbs[k] = limb_choose(negated, first, second);
    }
    look_up(entry->dxy.limbs, row, 2, index);
    entry->negated = negated;
}

/* The addition of Hisil, Wong, Carter and Dawson, which has no special cases on this curve. */
INLINE void add_entry(struct point *sum, const struct entry *entry) {
    struct factor e, f, g, h, plus, minus;
    struct product a, b, c;
    as_factor(&f, &sum->t);
    subtract(&e, &sum->y, &sum->x);
    add(&h, &sum->y, &sum->x);
    multiply(&a, &e, &entry->half_difference);
    multiply(&b, &h, &entry->half_sum);
    multiply(&c, &f, &entry->dxy);
    subtract(&e, &b, &a);
    add(&h, &b, &a);
    multiply(&sum->t, &e, &h);
    add(&plus, &sum->z, &c);
    subtract(&minus, &sum->z, &c);
    choose(&f, entry->negated, &plus, &minus);
    choose(&g, entry->negated, &minus, &plus);
    multiply(&sum->x, &e, &f);
    multiply(&sum->y, &g, &h);
    multiply(&sum->z, &plus, &minus);
}

/* u = (1 + y) / (1 - y) */
static void write_u(struct fraction *results, size_t count, const struct point *point) {
    struct factor top, bottom;
    add(&top, &point->z, &point->y);
    subtract(&bottom, &point->z, &point->y);
    write_fractions(results, count, &top, &bottom);
}

static void multiply_base(struct fraction *results, const struct aesni_job *jobs, size_t count) {
    word scalars[WORDS];
    struct point sum;
    struct entry entry;
    read_scalars(scalars, jobs, count);
    look_up_start(&sum, scalars);
    for (int row = 0; row < WINDOWS; row++) {
        look_up_entry(&entry, scalars, row);
        add_entry(&sum, &entry);
    }
    write_u(results, count, &sum);
}

#endif
