/* Holds one tier's ML-KEM arithmetic to the bounds that its comments state. The field's functions
 * get every halfword, and the polynomials' get the extremes that no key or ciphertext is likely to.
 * A source defines VEC_BYTES and includes this. */
#include "aesni/ml_kem/ntt.h"

#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

union coefficients {
    struct poly poly;
    int16_t at[COEFFICIENTS];
};

static int gammas[COEFFICIENTS / 2];

static void fail(const char *condition, int line) {
    printf("line %d: %s\n", line, condition);
    exit(1);
}

static int mod(int64_t a) {
    return (int)((a % Q + Q) % Q);
}

static int first_of(vec a) {
    return (int16_t)a[0];
}

static void check_field(void) {
    const struct factor largest = constant_factor(mod(1664 * 169)); /* 169 is 1 / R */
    for (int a = INT16_MIN; a <= INT16_MAX; a++) {
        const vec v = vec_repeat16(a);
        const int reduced = first_of(reduce(v)), product = first_of(multiply(v, &largest));
        REQUIRE(mod(reduced) == mod(a) && abs(reduced) <= 2187);
        REQUIRE(mod(product) == mod((int64_t)a * 1664 * 169) && abs(product) <= 2497);
        REQUIRE(first_of(reduce_fully(v)) == mod(a));
        for (int bits = 1; bits <= 10; bits += 3) {
            const int range = 1 << bits, y = a & (range - 1);
            REQUIRE(first_of(compress(v, bits)) == (2 * range * mod(a) + Q) / (2 * Q) % range);
            REQUIRE(first_of(decompress(vec_repeat16(y), bits)) ==
                    (2 * Q * y + range) / (2 * range));
        }
    }
}

/* Coefficient i of the transform, from its definition. */
static int transformed(const union coefficients *f, int i) {
    int sum = 0;
    for (int j = COEFFICIENTS - 2 + i % 2; j >= 0; j -= 2) {
        sum = mod(sum * gammas[i / 2] + f->at[j]);
    }
    return sum;
}

/* The signs are a row of Hadamard's matrix, so that some sum of butterflies meets no cancellation.
 */
static union coefficients extreme(unsigned row, int magnitude) {
    union coefficients f;
    for (unsigned i = 0; i < COEFFICIENTS; i++) {
        f.at[i] = (int16_t)(__builtin_parity((2 * i + 1) & row) ? -magnitude : magnitude);
    }
    return f;
}

static void check_transforms(const union coefficients *small, const union coefficients *large) {
    union coefficients forward = *small, inverse = *large;
    ntt(&forward.poly);
    inverse_ntt(&inverse.poly);
    for (int i = 0; i < COEFFICIENTS; i++) {
        REQUIRE(mod(forward.at[i]) == transformed(small, i) && abs(forward.at[i]) <= Q + 7 * 2497);
        REQUIRE(transformed(&inverse, i) == mod(128 * large->at[i]) && abs(inverse.at[i]) <= 4994);
    }
}

static void check_product(const union coefficients *a, const union coefficients *b) {
    struct multiplier multipliers[RANK];
    union coefficients sum;
    for (int k = 0; k < RANK; k++) {
        make_multiplier(&multipliers[k], &b->poly);
    }
    inner_product(&sum.poly, (const vec *[]){a->poly.v, a->poly.v, a->poly.v}, multipliers);
    for (int i = 0; i < COEFFICIENTS; i += 2) {
        const int64_t a0 = a->at[i], a1 = a->at[i + 1], b0 = b->at[i], b1 = b->at[i + 1];
        REQUIRE(mod(128 * sum.at[i]) == mod(RANK * (a0 * b0 + a1 * b1 * gammas[i / 2])));
        REQUIRE(mod(128 * sum.at[i + 1]) == mod(RANK * (a0 * b1 + a1 * b0)));
        REQUIRE(abs(sum.at[i]) <= 2603 && abs(sum.at[i + 1]) <= 2603);
    }
}

int main(void) {
    for (int power = 0, gamma = 17; power < 128; power++, gamma = mod(gamma * 17 * 17)) {
        int reversed = 0;
        for (int bit = 0; bit < 7; bit++) {
            reversed |= (power >> bit & 1) << (6 - bit);
        }
        gammas[reversed] = gamma;
    }
    check_field();
    for (unsigned row = 0; row < 2 * COEFFICIENTS; row += row % 2 ? 3 : 1) {
        const union coefficients small = extreme(row, Q), large = extreme(row, 4095);
        const union coefficients largest = extreme(row, INT16_MAX - (int)row);
        check_transforms(&small, &large);
        check_product(&large, &largest);
    }
    puts("within bounds");
    return 0;
}
