/* The four operations around the scalar multiplications of curve.h: parsing, checks, the shared
 * inversions and ECDSA's arithmetic modulo n. R is 2^256. */
#include "aesni/p256/p256.h"

#include "aesni/curves/invert.h"

#include <assert.h>
#include <cipherbed/backend.h>

enum { NUMBER_BYTES = 32, POINT_BYTES = 1 + 2 * NUMBER_BYTES, UNCOMPRESSED = 4 };

static const p256_number ONE = {{1}};
static const p256_number R_SQUARED_MOD_P = {
    {0x3, 0xfffffffbffffffff, 0xfffffffffffffffe, 0x4fffffffd}};
static const p256_number R_SQUARED_MOD_N = {
    {0x83244c95be79eea2, 0x4699799c49bd6fa6, 0x2845b2392b6bec59, 0x66e12d94f3d95620}};
static const p256_number B_TIMES_R = {
    {0xd89cdf6229c4bddf, 0xacf005cd78843090, 0xe5a220abf7212ed6, 0xdc30061d04874834}};

const struct p256_kernels *p256_choose(const struct x86_features *cpu) {
#define WITH(suffix, lanes)                                                                        \
    {                                                                                              \
        p256_multiply_p_##suffix, p256_multiply_n_##suffix, &p256_curve_##suffix,                  \
            &p256_curve_##lanes                                                                    \
    }
    static const struct p256_kernels choices[2][3] = {
        {WITH(baseline, baseline), WITH(baseline, fma), WITH(baseline, ifma)},
        {WITH(adx, adx), WITH(adx, fma), WITH(adx, ifma)},
    };
    return &choices[cpu->avx2 && cpu->bmi2 && cpu->adx][cpu->ifma ? 2 : cpu->avx2 && cpu->fma];
}

/* ---- Numbers --------------------------------------------------------------------------------- */

static p256_number read_number(const uint8_t bytes[NUMBER_BYTES]) {
    p256_number a;
    UNROLLED for (size_t i = 0; i < 4; i++) {
        uint64_t word;
        memcpy(&word, bytes + 8 * (3 - i), 8);
        a.limb[i] = __builtin_bswap64(word);
    }
    return a;
}

static void write_number(uint8_t bytes[NUMBER_BYTES], p256_number a) {
    UNROLLED for (size_t i = 0; i < 4; i++) {
        const uint64_t word = __builtin_bswap64(a.limb[i]);
        memcpy(bytes + 8 * (3 - i), &word, 8);
    }
}

/* A digest's first 32 bytes, modulo n. */
static p256_number read_digest(const uint8_t *digest, size_t len) {
    uint8_t padded[NUMBER_BYTES] = {0};
    if (len < NUMBER_BYTES) {
        memcpy(padded + NUMBER_BYTES - len, digest, len);
        digest = padded;
    }
    return number_reduce(read_number(digest), 0, P256_N);
}

INLINE p256_number product(p256_multiplier *multiply, p256_number a, p256_number b) {
    p256_number result;
    multiply(&result, &a, &b);
    return result;
}

static p256_number add_p(p256_number a, p256_number b) {
    return number_add_mod(a, b, P256_P);
}

static p256_number subtract_p(p256_number a, p256_number b) {
    return number_subtract_mod(a, b, P256_P);
}

static bool equal(p256_number a, p256_number b) {
    number_subtract(&a, b);
    return number_is_zero(a);
}

/* Montgomery's trick: inverses[i] becomes R / numbers[i], for one inversion and three products
 * each. One zero would spoil them all, so callers leave their invalid jobs out. */
static void invert_all(p256_number *inverses, const p256_number *numbers, size_t count,
                       p256_multiplier *multiply, const p256_number *modulus,
                       const p256_number *r_squared) {
    p256_number all = numbers[0], rest;
    for (size_t i = 1; i < count; i++) {
        inverses[i] = all;
        multiply(&all, &all, &numbers[i]);
    }
    invert_256(rest.limb, all.limb, modulus->limb);
    multiply(&rest, &rest, r_squared);
    for (size_t i = count - 1; i > 0; i--) {
        multiply(&inverses[i], &inverses[i], &rest);
        multiply(&rest, &rest, &numbers[i]);
    }
    inverses[0] = rest;
    cb_wipe(&all, sizeof all);
    cb_wipe(&rest, sizeof rest);
}

/* ---- Points ---------------------------------------------------------------------------------- */

/* False unless both coordinates are below p and y^2 = x^3 - 3x + b. The group's order is prime, so
 * every such point has order n. */
static bool read_point(const struct p256_kernels *kernels, struct p256_affine *point,
                       const uint8_t bytes[POINT_BYTES]) {
    p256_multiplier *mod_p = kernels->multiply_p;
    const p256_number plain_x = read_number(bytes + 1);
    const p256_number plain_y = read_number(bytes + 1 + NUMBER_BYTES);
    const p256_number x = product(mod_p, plain_x, R_SQUARED_MOD_P);
    const p256_number y = product(mod_p, plain_y, R_SQUARED_MOD_P);
    *point = (struct p256_affine){x, y};
    const p256_number cube = product(mod_p, product(mod_p, x, x), x);
    return number_below(plain_x, P256_P) && number_below(plain_y, P256_P) &&
           equal(add_p(product(mod_p, y, y), add_p(x, add_p(x, x))), add_p(cube, B_TIMES_R));
}

/* As p256_multiply_points, for any count. A vector takes less time than two single jobs. */
static void multiply_points(const struct p256_kernels *kernels, struct p256_projective *results,
                            const p256_number *scalars, const struct p256_affine *points,
                            size_t count) {
    const size_t on_lanes = count - (count % kernels->lanes->lanes == 1);
    for (size_t done = 0, group; done < count; done += group) {
        const struct p256_curve *curve = done < on_lanes ? kernels->lanes : kernels->single;
        group = (done < on_lanes ? on_lanes : count) - done;
        group = group < P256_GROUP ? group : P256_GROUP;
        curve->multiply(results + done, scalars + done, points ? points + done : NULL, group);
    }
}

/* The same, with plain affine results. `y` may be NULL. */
static void multiply_to_affine(const struct p256_kernels *kernels, p256_number *x, p256_number *y,
                               const p256_number *scalars, const struct p256_affine *points,
                               size_t count) {
    struct p256_projective results[P256_BATCH];
    p256_number z[P256_BATCH];
    multiply_points(kernels, results, scalars, points, count);
    for (size_t i = 0; i < count; i++) {
        z[i] = results[i].z;
    }
    invert_all(x, z, count, kernels->multiply_p, &P256_P, &R_SQUARED_MOD_P);
    for (size_t i = 0; i < count; i++) {
        if (y) {
            kernels->multiply_p(&y[i], &x[i], &results[i].y);
        }
        kernels->multiply_p(&x[i], &x[i], &results[i].x);
    }
    cb_wipe(results, count * sizeof *results);
    cb_wipe(z, count * sizeof *z);
}

/* ---- Key agreement --------------------------------------------------------------------------- */

void p256_base(const struct p256_kernels *kernels, const struct aesni_job *jobs, size_t count,
               bool *valid) {
    p256_number scalars[P256_BATCH], x[P256_BATCH], y[P256_BATCH];
    assert(count > 0);
    for (size_t i = 0; i < count; i++) {
        scalars[i] = read_number(jobs[i].in);
    }
    multiply_to_affine(kernels, x, y, scalars, NULL, count);
    for (size_t i = 0; i < count; i++) {
        jobs[i].out[0] = UNCOMPRESSED;
        write_number(jobs[i].out + 1, x[i]);
        write_number(jobs[i].out + 1 + NUMBER_BYTES, y[i]);
        valid[i] = true;
    }
    cb_wipe(scalars, count * sizeof *scalars);
}

void p256_ecdh(const struct p256_kernels *kernels, const struct aesni_job *jobs, size_t count,
               bool *valid) {
    p256_number scalars[P256_BATCH], x[P256_BATCH];
    struct p256_affine points[P256_BATCH];
    uint8_t *outputs[P256_BATCH];
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        valid[i] = read_point(kernels, &points[kept], jobs[i].in + NUMBER_BYTES);
        if (valid[i]) {
            scalars[kept] = read_number(jobs[i].in);
            outputs[kept++] = jobs[i].out;
        }
    }
    if (kept == 0) {
        return;
    }
    multiply_to_affine(kernels, x, NULL, scalars, points, kept);
    for (size_t i = 0; i < kept; i++) {
        write_number(outputs[i], x[i]);
    }
    cb_wipe(scalars, kept * sizeof *scalars);
    cb_wipe(x, kept * sizeof *x);
}

/* ---- ECDSA ----------------------------------------------------------------------------------- */

void p256_prepare_key(const struct p256_kernels *kernels, p256_number *key, const uint8_t d[32]) {
    *key = read_number(d);
    kernels->multiply_n(key, key, &R_SQUARED_MOD_N);
}

void p256_sign(const struct p256_kernels *kernels, const struct aesni_job *jobs, size_t count,
               bool *valid) {
    p256_number nonces[P256_BATCH], inverses[P256_BATCH], x[P256_BATCH];
    assert(count > 0);
    for (size_t i = 0; i < count; i++) {
        nonces[i] = read_number(jobs[i].iv);
    }
    multiply_to_affine(kernels, x, NULL, nonces, NULL, count);
    invert_all(inverses, nonces, count, kernels->multiply_n, &P256_N, &R_SQUARED_MOD_N);
    for (size_t i = 0; i < count; i++) {
        const p256_number r = number_reduce(x[i], 0, P256_N);
        p256_number s;
        kernels->multiply_n(&s, &r, jobs[i].key);
        s = number_add_mod(s, read_digest(jobs[i].in, jobs[i].len), P256_N);
        kernels->multiply_n(&s, &s, &inverses[i]);
        write_number(jobs[i].out, r);
        write_number(jobs[i].out + NUMBER_BYTES, s);
        valid[i] = (int)number_is_zero(r) + (int)number_is_zero(s) == 0;
    }
    cb_declassify(valid, count * sizeof *valid);
    cb_wipe(nonces, count * sizeof *nonces);
    cb_wipe(inverses, count * sizeof *inverses);
}

/* A point's x is top / bottom. At infinity, only `bottom` is 0. */
struct fraction {
    p256_number top, bottom;
};

/* The x of a + b, which is slope^2 - a's x - b's x. Each fraction's parts have the same number of
 * factors, so the powers of R cancel. */
static struct fraction x_of_sum(p256_multiplier *mod_p, const struct p256_projective *a,
                                const struct p256_projective *b) {
    const p256_number z = product(mod_p, a->z, b->z);
    const p256_number a_x = product(mod_p, a->x, b->z), b_x = product(mod_p, b->x, a->z);
    p256_number rise = subtract_p(product(mod_p, b->y, a->z), product(mod_p, a->y, b->z));
    p256_number run = subtract_p(b_x, a_x);
    if (number_is_zero(run) && number_is_zero(rise)) { /* the tangent: 3(x^2 - 1) / 2y */
        rise = product(mod_p, add_p(a->x, a->z), subtract_p(a->x, a->z));
        rise = add_p(rise, add_p(rise, rise));
        run = product(mod_p, add_p(a->y, a->y), a->z);
    }
    rise = product(mod_p, rise, rise);
    run = product(mod_p, run, run);
    return (struct fraction){
        subtract_p(product(mod_p, rise, z), product(mod_p, run, add_p(a_x, b_x))),
        product(mod_p, run, z)};
}

/* Whether x is r modulo n, without an inversion. x is below p, so it can only be r or r + n. */
static bool x_matches(p256_multiplier *mod_p, struct fraction x, p256_number r) {
    const p256_number top = product(mod_p, x.top, ONE);
    if (equal(top, product(mod_p, x.bottom, r))) {
        return true;
    }
    return !number_add(&r, P256_N) && number_below(r, P256_P) &&
           equal(top, product(mod_p, x.bottom, r));
}

static bool is_scalar(p256_number a) {
    return !number_is_zero(a) && number_below(a, P256_N);
}

void p256_verify(const struct p256_kernels *kernels, const struct aesni_job *jobs, size_t count,
                 bool *valid) {
    enum { R_AT = POINT_BYTES, S_AT = R_AT + NUMBER_BYTES, DIGEST_AT = S_AT + NUMBER_BYTES };
    p256_number r[P256_BATCH], s[P256_BATCH], digests[P256_BATCH];
    struct p256_affine keys[P256_BATCH];
    bool *verdicts[P256_BATCH];
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *in = jobs[i].in;
        r[kept] = read_number(in + R_AT);
        s[kept] = read_number(in + S_AT);
        digests[kept] = read_digest(in + DIGEST_AT, jobs[i].len - DIGEST_AT);
        verdicts[kept] = &valid[i];
        valid[i] = false;
        kept += is_scalar(r[kept]) && is_scalar(s[kept]) && read_point(kernels, &keys[kept], in);
    }
    if (kept == 0) {
        return;
    }

    /* The sum is u1 * G + u2 * key. u2 is never 0. A u1 of 0 gets a stand-in, which is not added.
     */
    p256_number u1[P256_BATCH], u2[P256_BATCH];
    invert_all(u2, s, kept, kernels->multiply_n, &P256_N, &R_SQUARED_MOD_N);
    for (size_t i = 0; i < kept; i++) {
        kernels->multiply_n(&u1[i], &u2[i], number_is_zero(digests[i]) ? &ONE : &digests[i]);
        kernels->multiply_n(&u2[i], &u2[i], &r[i]);
    }
    struct p256_projective first[P256_BATCH], second[P256_BATCH];
    multiply_points(kernels, first, u1, NULL, kept);
    multiply_points(kernels, second, u2, keys, kept);
    for (size_t i = 0; i < kept; i++) {
        const struct fraction x = number_is_zero(digests[i])
                                      ? (struct fraction){second[i].x, second[i].z}
                                      : x_of_sum(kernels->multiply_p, &first[i], &second[i]);
        *verdicts[i] = x_matches(kernels->multiply_p, x, r[i]);
    }
}
