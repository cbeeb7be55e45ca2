#include <stdlib.h>
#include <sys/param.h>

#include "harness/ops/numbers.h"
#include "harness/ops/rsa/library/guard_key.h"
#include "harness/ops/rsa/rsa.h"

#define SMALLEST_TIMED_BITS 256
#define WORK_OF_LARGEST (1 << 20) /* of a private operation at 8192 bits */
#define WINDOW_BITS 5
#define LANE_LIMB_BITS 52
#define HALVES_OF_A_PRODUCT 2 /* FMA and IFMA give its high and low halves apart */

const uint64_t guard_period = GUARD_USES_PER_DRAW;

static const uint8_t odd_primes[] = {3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59};

bool guards_itself(const cb_info *info) {
    return strncmp(fact_value(info, "rsa"), "evp", 3) == 0;
}

uint64_t exponents_wanted(const cb_info *info) {
    const uint64_t wanted = strtoull(fact_value(info, "exponents_per_modulus"), NULL, 10);
    return MIN(wanted, COUNT_OF(odd_primes));
}

/* A benchmark's primes are the same on every machine, and are kept from one point to the next. */
static const BIGNUM *typical_prime(struct generator *g, int bits, uint64_t index) {
    static struct found {
        const struct found *next;
        uint64_t seed;
        const BIGNUM *prime;
    } const *list;
    const uint64_t seed = (index << 16 | (uint64_t)bits) << 8 | g->exponents_per_modulus;
    const struct found *found = list;
    while (found && found->seed != seed) {
        found = found->next;
    }
    if (!found) {
        const BIGNUM *exponents = number_of_word(g, USUAL_EXPONENT);
        for (size_t i = 0; i < g->exponents_per_modulus; i++) {
            exponents = number_product(g, exponents, number_of_word(g, odd_primes[i]));
        }
        const struct prng before = g->prng;
        g->prng.state = seed;
        struct found *fresh = xcalloc(1, sizeof *fresh);
        *fresh =
            (struct found){list, seed, BN_dup(number_draw_prime(g, bits, RANDOM_LIMBS, exponents))};
        libcrypto_must(fresh->prime != NULL);
        g->prng = before;
        found = list = fresh;
    }
    return found->prime;
}

/* Keys share primes, so that k moduli cost only twice the root of k searches. Those that share a
 * modulus have the first odd primes for their exponents. */
static cb_key_material typical_key(struct generator *g) {
    const int bits = (int)CB_OP_BITS(g->op);
    const uint64_t sharing = g->exponents_per_modulus, index = g->key_count / MAX(sharing, 1);
    cb_key_material key = {.e = sharing ? (cb_bytes){&odd_primes[g->key_count % sharing], 1}
                                        : number_bytes(g, number_of_word(g, USUAL_EXPONENT), 0)};
    if (CB_OP_ALGORITHM(g->op) != CB_RSA_PRIVATE) {
        key.n = number_bytes(g, number_draw_odd(g, bits, RANDOM_LIMBS), 0);
        key.d = number_bytes(g, number_draw_odd(g, bits, RANDOM_LIMBS), 0);
        return key_for(g->description.key, &key);
    }
    /* Walks the table of (p, q) in ever larger squares. */
    const uint64_t side = (uint64_t)sqrt((double)index), step = index - side * side;
    const BIGNUM *p = typical_prime(g, (bits + 1) / 2, 2 * MIN(step, side));
    const BIGNUM *q = typical_prime(g, bits / 2, 2 * (step < side ? side : step - side) + 1);
    key.p = number_bytes(g, p, 0);
    key.q = number_bytes(g, q, 0);
    key.n = number_bytes(g, number_product(g, p, q), 0);
    return key;
}

static cb_key_material make_key(struct generator *g) {
    BN_CTX_start(g->pool);
    const cb_key_material key = g->typical ? typical_key(g) : some_power_key(g);
    BN_CTX_end(g->pool);
    return key;
}

/* Now and then modexp's base has any length. */
static void draw_input(struct generator *g, struct job *job) {
    const cb_bytes n = job->key->n;
    BN_CTX_start(g->pool);
    const BIGNUM *modulus = number_of_bytes(g, n);
    const BIGNUM *input = number_reduce(g, number_draw(g, 8 * (int)n.len, RANDOM_LIMBS), modulus);
    job->fields[IN] = CB_OP_ALGORITHM(g->op) == CB_MODEXP && g->round > 0 && one_in(g, 6)
                          ? some_bytes(g, between(g, 0, n.len + 9) % CB_MAX_NUMBER_BYTES)
                          : number_bytes(g, input, n.len);
    BN_CTX_end(g->pool);
}

static uint32_t draw_bits(struct generator *g, bool any_size) {
    static const uint32_t usual[] = {512, 512, 768, 1024, 1024, 1024, 1024, 1536, 2048, 2048, 2048};
    return g->round < 3 ? 1024
           : CB_OP_ALGORITHM(g->op) == CB_MODEXP && any_size && one_in(g, 4)
               ? (uint32_t)between(g, 1, CB_MIN_RSA_BITS)
           : one_in(g, 4)                   ? (uint32_t)between(g, CB_MIN_RSA_BITS, 1300)
           : g->round > 12 && one_in(g, 12) ? 3072 + 1024 * (uint32_t)one_in(g, 2)
                                            : PICK(g, usual);
}

static double power_work(cb_op op, const struct job *job) {
    const cb_key_material *key = job->key;
    const double bits = fmax(CB_OP_BITS(op), SMALLEST_TIMED_BITS);
    const double exponent_bits = CB_OP_ALGORITHM(op) == CB_RSA_PUBLIC
                                     ? (key ? (double)significant_bits(key->e) : 17)
                                 : CB_OP_ALGORITHM(op) == CB_MODEXP && key ? 8 * (double)key->d.len
                                                                           : bits;
    return WORK_OF_LARGEST * bits * bits * (exponent_bits + 32) / pow(CB_MAX_NUMBER_BITS, 3);
}

/* The limb products of a schoolbook Montgomery exponentiation with a fixed window. */
static double limb_products(double bits, double limb_bits, bool short_exponent) {
    const double limbs = ceil(bits / limb_bits), reduction = limbs * limbs + limbs;
    const double squarings = short_exponent ? 16 : bits;
    const double multiplications = short_exponent ? 1 : bits / WINDOW_BITS + (1 << WINDOW_BITS);
    return squarings * (limbs * (limbs + 1) / 2 + reduction) +
           multiplications * (limbs * limbs + reduction);
}

/* The batch does not matter: even a lone job can fill the lanes, with its own numbers' limbs. */
static struct floor power_floor(const json_t *instructions, cb_op op, uint64_t batch, double len) {
    (void)batch, (void)len;
    const double parts = CB_OP_ALGORITHM(op) == CB_RSA_PRIVATE ? 2 : 1,
                 bits = CB_OP_BITS(op) / parts;
    const bool is_public = CB_OP_ALGORITHM(op) == CB_RSA_PUBLIC;
    const double two_lanes = fmin(cycles_per_16_bytes(instructions, "vfmadd231pd"),
                                  cycles_per_16_bytes(instructions, "vpmadd52luq"));
    const double cycles =
        fmin(limb_products(bits, 64, is_public) * cycles_each(instructions, "mulx"),
             limb_products(bits, LANE_LIMB_BITS, is_public) * HALVES_OF_A_PRODUCT * two_lanes / 2);
    return (struct floor){parts * cycles,
                          "schoolbook products and a 5-bit window for each job, but Karatsuba, a "
                          "better window or batch RSA needs fewer"};
}

FAMILY_JOBS(rsa, rsa_kinds, make_key, draw_input, draw_bits, ask_oracle, power_work, power_floor);
