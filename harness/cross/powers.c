/* Batches for RSA and modexp. */
#include "harness/cross/kinds.h"
#include "harness/cross/numbers.h"
#include "harness/formats/libcrypto.h"

#define USUAL_EXPONENT 65537
#define SMALLEST_PRIME_BITS 64

/* Every width of limb that a backend of ours uses, or a library that we know. */
static const int limb_widths[] = {64, 32, 52, 29, 28, 16, 15, 14, 13};

struct power_key {
    const cb_key_material *material;
    const BIGNUM *n, *e; /* modexp's exponent too is `e` here */
    const BIGNUM *p, *q; /* NULL unless n was made from primes */
};

static uint32_t algorithm(const struct drafting *d) {
    return CB_OP_ALGORITHM(d->draft->op);
}

static struct power_key make_key(struct drafting *d, struct power_key key) {
    cb_key_material material = {.n = number_bytes(d, key.n, 0)};
    if (algorithm(d) == CB_MODEXP) {
        const size_t padding = draft_one_in(d->draft, 8) && BN_num_bits(key.e) < 8000 ? 9 : 0;
        material.d = number_bytes(d, key.e, (size_t)BN_num_bytes(key.e) + padding);
    } else {
        material.e = number_bytes(d, key.e, 0);
    }
    if (algorithm(d) == CB_RSA_PRIVATE) {
        material.p = number_bytes(d, key.p, 0);
        material.q = number_bytes(d, key.q, 0);
    }
    key.material = draft_key(d->draft, material);
    return key;
}

static struct power_key primes_key(struct drafting *d, int p_bits, int limb_bits, const BIGNUM *e) {
    struct power_key key = {.e = e, .p = number_draw_prime(d, p_bits, limb_bits, e)};
    do {
        key.q = number_draw_prime(d, d->bits - p_bits, limb_bits, e);
    } while (BN_cmp(key.p, key.q) == 0);
    key.n = number_product(d, key.p, key.q);
    return make_key(d, key);
}

/* Only the private operation needs primes, which are slow to find. */
static struct power_key key_with(struct drafting *d, int limb_bits, const BIGNUM *e) {
    return algorithm(d) == CB_RSA_PRIVATE
               ? primes_key(d, (d->bits + 1) / 2, limb_bits, e)
               : make_key(d,
                          (struct power_key){.n = number_draw_odd(d, d->bits, limb_bits), .e = e});
}

/* Modexp's are mostly short, so that a slow backend sees more operands. */
static const BIGNUM *some_exponent(struct drafting *d) {
    static const uint64_t small[] = {USUAL_EXPONENT, USUAL_EXPONENT, 3, 17};
    if (algorithm(d) != CB_MODEXP) {
        return number_of_word(d, DRAFT_PICK(d->draft, small));
    }
    const bool full = d->draft->round % 4 == 1;
    return number_draw_odd(d, full ? d->bits : (int)draft_between(d->draft, 2, 40), RANDOM_LIMBS);
}

static struct power_key some_key(struct drafting *d) {
    return key_with(d, RANDOM_LIMBS, some_exponent(d));
}

static void add_power(struct drafting *d, const struct power_key *key, const BIGNUM *base) {
    draft_add(d->draft, key->material)->in =
        number_bytes(d, number_reduce(d, base, key->n), op_key_bytes(d->draft->op));
}

static void add_random_power(struct drafting *d, const struct power_key *key) {
    add_power(d, key, number_draw(d, d->bits, RANDOM_LIMBS));
}

/* Adds the job whose result is `result`. The key has its primes. */
static void add_root(struct drafting *d, const struct power_key *key, const BIGNUM *result) {
    const BIGNUM *undoing = key->e;
    if (algorithm(d) != CB_RSA_PRIVATE) {
        const BIGNUM *p1 = number_minus(d, key->p, 1), *q1 = number_minus(d, key->q, 1);
        undoing = number_inverse(d, key->e, number_product(d, p1, q1));
    }
    add_power(d, key, number_power(d, result, undoing, key->n));
}

void invent_powers(struct draft *draft) {
    struct drafting d = drafting_start(draft);
    for (size_t keys = draft->round ? 2 : 1; keys > 0; keys--) {
        const struct power_key key = some_key(&d);
        for (size_t left = draft->round ? draft_between(draft, 1, 3) : 1; left > 0; left--) {
            add_random_power(&d, &key);
        }
    }
    if (algorithm(&d) == CB_MODEXP && draft->round > 0) { /* a base of any length */
        const size_t len =
            draft_between(draft, 0, op_key_bytes(draft->op) + 9) % CB_MAX_NUMBER_BYTES;
        draft->jobs[0].in = (cb_bytes){draft_random_bytes(draft, len), len};
    }
    drafting_finish(&d);
}

void invent_power_lanes(struct draft *draft) {
    struct drafting d = drafting_start(draft);
    const bool is_dear = algorithm(&d) == CB_RSA_PRIVATE || d.bits > 2048;
    const size_t size = lane_batch_size(draft, is_dear ? 65 : 257);
    const struct power_key keys[] = {some_key(&d), some_key(&d)};
    const bool one_key = draft_one_in(draft, 3);
    while (draft->count < size) {
        add_random_power(&d, &keys[one_key ? 0 : draft_between(draft, 0, 1)]);
    }
    draft->essential = size < 2 ? size : 2;
    drafting_finish(&d);
}

void invent_queued_powers(struct draft *draft) {
    struct drafting d = drafting_start(draft);
    const struct power_key keys[] = {some_key(&d), some_key(&d)};
    for (size_t left = queue_size(draft); left > 0; left--) {
        add_random_power(&d, &keys[draft_between(draft, 0, 1)]);
    }
    queue_jobs(draft);
    drafting_finish(&d);
}

/* A residue of q that is above p, with a small one of p, is what a single correction misses. */
static void add_widest_difference(struct drafting *d, const struct power_key *key) {
    const BIGNUM *small = number_of_word(d, draft_between(d->draft, 0, 3));
    const BIGNUM *large = number_minus(d, key->q, draft_between(d->draft, 1, 4));
    add_root(d, key, number_combine(d, small, key->p, large, key->q));
}

void invent_prime_shapes(struct draft *draft) {
    struct drafting d = drafting_start(draft);
    const int half = d.bits / 2, most = half - SMALLEST_PRIME_BITS;
    const int gaps[] = {1, 8, 32, 64, 65, half / 2, (int)draft_between(draft, 1, most)};
    const int gap = draft->round ? DRAFT_PICK(draft, gaps) : 33;
    const struct power_key level = primes_key(&d, half, RANDOM_LIMBS, some_exponent(&d));
    const struct power_key uneven = primes_key(&d, half - gap, RANDOM_LIMBS, some_exponent(&d));
    const bool in_order = BN_cmp(level.p, level.q) < 0;
    const struct power_key keys[] = {
        uneven,
        make_key(&d, (struct power_key){NULL, level.n, level.e, in_order ? level.p : level.q,
                                        in_order ? level.q : level.p}),
        make_key(&d, (struct power_key){NULL, uneven.n, uneven.e, uneven.q, uneven.p}),
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        add_widest_difference(&d, &keys[i]);
    }
    draft->essential = draft->count;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        add_random_power(&d, &keys[i]);
    }
    drafting_finish(&d);
}

/* What batch RSA groups: one modulus, in either order of its primes, under several small exponents.
 * Some of those share a factor, and some inputs have no inverse. */
void invent_shared_modulus(struct draft *draft) {
    static const uint64_t exponents[] = {3, 5, 7, 11, 13, 17, 19, 23, 251, 9, 15};
    enum { COPRIME = 8 };
    struct drafting d = drafting_start(draft);
    const BIGNUM *product = number_of_word(&d, 1);
    for (size_t i = 0; i < COUNT_OF(exponents); i++) {
        product = number_product(&d, product, number_of_word(&d, exponents[i]));
    }
    const int gap = draft->round % 3 == 2 ? (int)draft_between(draft, 1, d.bits / 4) : 0;
    const int limb_bits = draft->round % 2 ? DRAFT_PICK(draft, limb_widths) : RANDOM_LIMBS;
    const struct power_key base = primes_key(&d, d.bits / 2 - gap, limb_bits, product);
    struct power_key keys[COUNT_OF(exponents)];
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const bool swapped = draft_one_in(draft, 3);
        keys[i] =
            make_key(&d, (struct power_key){NULL, base.n, number_of_word(&d, exponents[i]),
                                            swapped ? base.q : base.p, swapped ? base.p : base.q});
    }
    const BIGNUM *edges[] = {number_of_word(&d, 0), base.p, base.q, number_minus(&d, base.n, 1)};
    const size_t size = draft->round ? draft_between(draft, COPRIME, 40) : COPRIME;
    for (size_t i = 0; i < size; i++) {
        const struct power_key *key = i < COPRIME ? &keys[i] : &DRAFT_PICK(draft, keys);
        if (i == 1 || draft_one_in(draft, 8)) {
            add_power(&d, key, DRAFT_PICK(draft, edges));
        } else {
            add_random_power(&d, key);
        }
    }
    draft->essential = COPRIME;
    drafting_finish(&d);
}

void invent_edge_inputs(struct draft *draft) {
    struct drafting d = drafting_start(draft);
    const struct power_key key = some_key(&d);
    add_power(&d, &key, number_of_word(&d, 0));
    add_power(&d, &key, number_of_word(&d, 1));
    add_power(&d, &key, number_minus(&d, key.n, 1));
    draft->essential = draft->count;
    if (key.p) { /* zero in one half of the CRT */
        add_power(&d, &key, key.p);
        add_power(&d, &key, key.q);
    }
    add_power(&d, &key, number_of_word(&d, 2));
    add_power(&d, &key, number_minus(&d, key.n, 2));
    drafting_finish(&d);
}

void invent_leading_zeros(struct draft *draft) {
    struct drafting d = drafting_start(draft);
    const int missing[] = {9, 72, d.bits / 2, d.bits - 2};
    if (d.bits >= CB_MIN_RSA_BITS) {
        const struct power_key key =
            primes_key(&d, d.bits / 2, RANDOM_LIMBS, number_of_word(&d, USUAL_EXPONENT));
        for (size_t i = 0; i < COUNT_OF(missing); i++) {
            add_root(&d, &key, number_draw_odd(&d, d.bits - missing[i], RANDOM_LIMBS));
        }
    }
    if (algorithm(&d) != CB_RSA_PRIVATE) { /* a power that never reaches the modulus */
        const struct power_key key = key_with(&d, RANDOM_LIMBS, number_of_word(&d, 3));
        add_power(&d, &key, number_draw(&d, d.bits / 4, RANDOM_LIMBS));
    }
    drafting_finish(&d);
}

/* Lanes whose exponents end on either side of a word. */
void invent_exponents(struct draft *draft) {
    struct drafting d = drafting_start(draft);
    const int lengths[] = {63, 64, 65, 66, 1, 2, 31, 32, 33, 127, 128, 129, d.bits, d.bits + 70};
    const bool private = algorithm(&d) == CB_RSA_PRIVATE, any = algorithm(&d) == CB_MODEXP;
    const size_t count = private || draft->round == 0 ? 4 : COUNT_OF(lengths) - (any ? 0 : 2);
    for (size_t i = 0; i < count; i++) {
        const int bits = lengths[i] < CB_MAX_NUMBER_BITS ? lengths[i] : CB_MAX_NUMBER_BITS;
        BIGNUM *e = number_draw_odd(&d, bits, draft_one_in(draft, 3) ? 16 : RANDOM_LIMBS);
        if (any && draft_one_in(draft, 2)) { /* even, or zero */
            BN_clear_bit(e, 0);
        }
        const struct power_key key = key_with(&d, RANDOM_LIMBS, e);
        add_random_power(&d, &key);
    }
    draft->essential = private ? 1 : 4;
    drafting_finish(&d);
}

/* With one factor of 2, a word's worth, some, and nothing else. */
void invent_even_moduli(struct draft *draft) {
    struct drafting d = drafting_start(draft);
    const int twos[] = {1, 64, (int)draft_between(draft, 1, d.bits), d.bits};
    for (size_t i = 0; i < COUNT_OF(twos); i++) {
        const int shift = twos[i] < d.bits ? twos[i] : d.bits - 1;
        BIGNUM *n = number_draw_odd(&d, d.bits - shift, RANDOM_LIMBS);
        libcrypto_must(BN_lshift(n, n, shift));
        const struct power_key key =
            make_key(&d, (struct power_key){.n = n, .e = some_exponent(&d)});
        add_random_power(&d, &key);
    }
    draft->essential = 2;
    drafting_finish(&d);
}

static void add_crafted_private(struct drafting *d, const struct power_key *key, int limb_bits,
                                size_t variant) {
    const bool montgomery = variant % 3 != 2;
    const BIGNUM *residues[2], *primes[] = {key->p, key->q};
    for (size_t i = 0; i < 2; i++) {
        residues[i] = montgomery
                          ? number_draw_montgomery(d, primes[i], limb_bits)
                          : number_reduce(d, number_draw(d, BN_num_bits(primes[i]) - 1, limb_bits),
                                          primes[i]);
    }
    const BIGNUM *crafted = variant % 6 == 5
                                ? number_draw(d, d->bits - 1, limb_bits)
                                : number_combine(d, residues[0], key->p, residues[1], key->q);
    /* As the input it meets the first multiplications; as the result, the last and the CRT. */
    (variant % 3 == 0 ? add_power : add_root)(d, key, crafted);
}

/* The modulus or its primes have the pattern, and so has the operand where the arithmetic sees it:
 * in Montgomery form. */
void invent_limb_carries(struct draft *draft) {
    struct drafting d = drafting_start(draft);
    const bool private = algorithm(&d) == CB_RSA_PRIVATE;
    const size_t widths = private ? 3 : COUNT_OF(limb_widths), passes = private ? 3 : 6;
    struct power_key keys[COUNT_OF(limb_widths)];
    for (size_t i = 0; i < passes * widths; i++) {
        const size_t pass = i / widths;
        const int limb_bits =
            limb_widths[(draft->round * widths + i % widths) % COUNT_OF(limb_widths)];
        struct power_key *key = &keys[i % widths];
        if (pass == 0 || !private) {
            const bool squares = algorithm(&d) == CB_MODEXP && pass % 2 == 0;
            *key = key_with(&d, limb_bits, squares ? number_of_word(&d, 2) : some_exponent(&d));
        }
        if (private) {
            add_crafted_private(&d, key, limb_bits, pass + 3 * (draft->round / 3));
        } else {
            add_power(&d, key,
                      pass % 3 == 2 ? number_draw(&d, d.bits - 1, limb_bits)
                                    : number_draw_montgomery(&d, key->n, limb_bits));
        }
    }
    /* A windowed exponentiation may never square its input. Every power of -1 is 1 or -1, whose
     * Montgomery forms have the prime's own pattern. */
    for (size_t i = 0; private && i < widths; i++) {
        add_power(&d, &keys[i], number_minus(&d, keys[i].n, 1));
    }
    draft->essential = widths;
    drafting_finish(&d);
}

/* The CRT ends by multiplying a residue of p by q, which here have different numbers of limbs. */
void invent_uneven_carries(struct draft *draft) {
    struct drafting d = drafting_start(draft);
    const int limb_bits = draft->round % 2 ? DRAFT_PICK(draft, limb_widths) : 64;
    const int most = (d.bits / 2 - SMALLEST_PRIME_BITS) / limb_bits;
    const int limbs = (int)draft_between(draft, 1, draft_one_in(draft, 2) ? most : 3);
    const int p_bits = d.bits / 2 + (draft_one_in(draft, 2) ? limbs : -limbs) * limb_bits;
    const struct power_key key = primes_key(&d, p_bits, limb_bits, some_exponent(&d));
    for (size_t i = 0; i < 6; i++) {
        const BIGNUM *factor = number_reduce(&d, number_draw(&d, p_bits, limb_bits), key.p);
        BIGNUM *result = number_product(&d, factor, key.q);
        libcrypto_must(BN_add(result, result, number_draw(&d, BN_num_bits(key.q) - 1, limb_bits)));
        add_root(&d, &key, result);
    }
    draft->essential = 2;
    drafting_finish(&d);
}

/* With n = r * r * s, every power of a multiple of r * s is 0 from its square on. Montgomery
 * arithmetic without its last subtraction gives n instead. There are enough jobs to fill lanes. */
void invent_zero_powers(struct draft *draft) {
    struct drafting d = drafting_start(draft);
    if (d.bits < 8) { /* no room for r and s */
        const struct power_key key = some_key(&d);
        add_power(&d, &key, number_of_word(&d, 0));
    }
    for (size_t i = 0; i < 3 && d.bits >= 8; i++) {
        const int limb_bits = i == 1 ? DRAFT_PICK(draft, limb_widths) : RANDOM_LIMBS;
        const int r_bits = i == 0 ? d.bits / 2 - 2 : (int)draft_between(draft, 2, d.bits / 2 - 2);
        const BIGNUM *r = number_draw_odd(&d, r_bits, limb_bits);
        const BIGNUM *square = number_product(&d, r, r);
        const BIGNUM *root, *n;
        do {
            const int s_bits = d.bits - BN_num_bits(square) + (int)draft_between(draft, 0, 1);
            root = number_product(&d, r, number_draw_odd(&d, s_bits, limb_bits));
            n = number_product(&d, r, root);
        } while (BN_num_bits(n) != d.bits);
        const BIGNUM *e = i == 0 ? number_of_word(&d, USUAL_EXPONENT) : some_exponent(&d);
        const struct power_key key = make_key(&d, (struct power_key){.n = n, .e = e});
        add_power(&d, &key, root);
        for (size_t left = i == 0 ? 7 : 1; left > 0; left--) {
            add_power(&d, &key, number_product(&d, root, number_draw(&d, r_bits, RANDOM_LIMBS)));
        }
    }
    drafting_finish(&d);
}
