/* Checks the keys of RSA and modexp, and derives the parts that a private key lacks. */
#include "harness/ops/rsa/library/steps.h"

#include <stdlib.h>

#include "bignum/number.h"

/* Each base finds the primes with a chance of at least a half. */
#define FACTORING_BASES 100

/* On the heap: it is too large for a coroutine's stack, and one wipe clears it all. */
struct workspace {
    struct number n, e, d, p, q, dp, dq, qinv;
    struct number p_less_1, q_less_1, a, b, c;
    struct montgomery field;
};

/* e*d - 1 is a multiple of the order of every base. Halving it until the power is no longer 1 gives
 * a square root of 1, and one that is not -1 shares a prime with n (SP 800-56B, appendix C). */
static bool find_prime(struct workspace *w) {
    struct number *odd_part = &w->a, *root = &w->b, *square = &w->c, *two = &w->dp;
    number_multiply(odd_part, &w->e, &w->d);
    number_decrement(odd_part);
    if (number_is(odd_part, 0)) {
        return false;
    }
    size_t halvings = 0;
    for (; !number_bit(odd_part, 0); halvings++) {
        number_halve(odd_part);
    }
    montgomery_init(&w->field, &w->n);
    number_set(two, 2, 1);

    for (limb base = 2, tries = 0; tries < FACTORING_BASES; base += base == 2 ? 1 : 2, tries++) {
        number_set(root, base, w->n.len);
        square->len = w->n.len;
        montgomery_power(&w->field, square->limbs, root->limbs, odd_part);
        if (number_is(square, 1)) {
            continue;
        }
        for (size_t i = 0; i < halvings && !number_is(square, 1); i++) {
            *root = *square;
            montgomery_power(&w->field, square->limbs, root->limbs, two);
        }
        /* If 1 was never reached, either the base itself shares a prime or d is wrong. */
        const bool reached_one = number_is(square, 1);
        if (reached_one) {
            number_decrement(root);
        } else {
            number_set(root, base, 1);
        }
        number_invert(square, &w->p, root, &w->n);
        if (!number_is(&w->p, 1) || !reached_one) {
            number_trim(&w->p);
            return !number_is(&w->p, 1);
        }
    }
    return false;
}

static cb_status settle_primes(struct workspace *w, const cb_key_material *key, cb_error *error) {
    if (key->p.len && key->q.len) {
        number_read(&w->p, key->p);
        number_read(&w->q, key->q);
    } else if (key->p.len || key->q.len) {
        return cb_fail(error, CB_BAD_KEY, "the RSA key has one prime; give both or neither");
    } else if (!key->d.len) {
        return cb_fail(error, CB_BAD_KEY, "the RSA key is public: it has neither d nor p and q");
    } else if (find_prime(w)) {
        number_divide(&w->q, &w->a, &w->n, &w->p);
        number_trim(&w->q);
        if (number_less(&w->p, &w->q)) {
            w->a = w->p;
            w->p = w->q;
            w->q = w->a;
        }
    } else {
        return cb_fail(error, CB_BAD_KEY, "the RSA key's d does not belong to its n and e");
    }
    number_multiply(&w->a, &w->p, &w->q);
    if (!number_equal(&w->a, &w->n) || number_is(&w->p, 1) || number_is(&w->q, 1)) {
        return cb_fail(error, CB_BAD_KEY, "the RSA key's n is not the product of primes p and q");
    }
    number_invert(&w->qinv, &w->a, &w->q, &w->p);
    if (!number_is(&w->a, 1)) {
        return cb_fail(error, CB_BAD_KEY, "the RSA key's p and q are not distinct primes");
    }
    w->p_less_1 = w->p;
    w->q_less_1 = w->q;
    number_decrement(&w->p_less_1);
    number_decrement(&w->q_less_1);
    return CB_OK;
}

/* phi is even, so invert it modulo e instead: d = (1 + phi * (e - phi^-1 mod e)) / e. */
static bool derive_d(struct workspace *w) {
    struct number *phi = &w->a, *factor = &w->dp;
    number_multiply(phi, &w->p_less_1, &w->q_less_1);
    number_trim(phi);
    number_invert(&w->b, &w->c, phi, &w->e);
    if (!number_is(&w->c, 1)) {
        return false;
    }
    *factor = w->e;
    number_subtract(factor, &w->b);
    number_multiply(&w->c, phi, factor);
    number_increment(&w->c);
    number_divide(&w->b, factor, &w->c, &w->e);
    number_divide(NULL, &w->d, &w->b, phi); /* only e = 1 needs this */
    return true;
}

static bool congruent(struct workspace *w, cb_bytes given, const struct number *derived,
                      const struct number *modulus) {
    number_read(&w->a, given);
    number_divide(NULL, &w->b, &w->a, modulus);
    return given.len == 0 || number_equal(&w->b, derived);
}

static cb_bytes store(const struct number *value, uint8_t *storage, size_t len) {
    number_write(value, storage, len);
    return (cb_bytes){storage, len};
}

static cb_status complete(struct workspace *w, cb_key_material *key, struct derived_parts *derived,
                          cb_error *error) {
    number_read(&w->n, key->n);
    number_read(&w->e, key->e);
    number_read(&w->d, key->d);
    const cb_status status = settle_primes(w, key, error);
    if (status != CB_OK) {
        return status;
    }
    if (!derive_d(w)) {
        return cb_fail(error, CB_BAD_KEY, "the RSA key's e shares a factor with p - 1 or q - 1");
    }
    number_divide(NULL, &w->dp, &w->d, &w->p_less_1);
    number_divide(NULL, &w->dq, &w->d, &w->q_less_1);

    if (!congruent(w, key->d, &w->dp, &w->p_less_1) ||
        !congruent(w, key->d, &w->dq, &w->q_less_1)) {
        return cb_fail(error, CB_BAD_KEY,
                       "the RSA key's d does not match its e, or n has more than two primes");
    }
    const char *wrong = !congruent(w, key->dp, &w->dp, &w->p_less_1)   ? "dp"
                        : !congruent(w, key->dq, &w->dq, &w->q_less_1) ? "dq"
                        : !congruent(w, key->qinv, &w->qinv, &w->p)    ? "qinv"
                                                                       : NULL;
    if (wrong) {
        return cb_fail(error, CB_BAD_KEY, "the RSA key's %s does not match its primes", wrong);
    }

    key->p = store(&w->p, derived->bytes[0], (number_bits(&w->p) + 7) / 8);
    key->q = store(&w->q, derived->bytes[1], (number_bits(&w->q) + 7) / 8);
    key->d = store(&w->d, derived->bytes[2], key->n.len);
    key->dp = store(&w->dp, derived->bytes[3], key->p.len);
    key->dq = store(&w->dq, derived->bytes[4], key->q.len);
    key->qinv = store(&w->qinv, derived->bytes[5], key->p.len);
    return CB_OK;
}

static bool is_odd(cb_bytes number) {
    return number.len > 0 && (number.data[number.len - 1] & 1);
}

cb_status check_numbers(cb_op op, const cb_capability *capability, cb_key_material *key,
                        struct derived_parts *derived, cb_error *error) {
    char name[CB_OP_NAME_SIZE];
    if (significant_bits(key->n) != CB_OP_BITS(op)) {
        return cb_fail(error, CB_BAD_KEY, "%s needs a modulus of %u bits, not %u",
                       cb_op_name(op, name), (unsigned)CB_OP_BITS(op),
                       (unsigned)significant_bits(key->n));
    }
    /* Modexp's d keeps its leading zeros, since trimming a secret would reveal them. */
    for (size_t part = KEY_N; part < CB_KEY_PARTS; part++) {
        if (part != KEY_D || CB_OP_ALGORITHM(op) != CB_MODEXP) {
            *key_part(key, part) = significant_bytes(*key_part(key, part));
        }
    }
    if (CB_OP_ALGORITHM(op) == CB_MODEXP) {
        key->d = key->d.len ? key->d : (cb_bytes){(const uint8_t *)"", 1};
        return is_odd(key->n) || !(capability->flags & CB_CAP_ODD_MODULUS_ONLY)
                   ? CB_OK
                   : cb_fail(error, CB_UNSUPPORTED, "an even modulus is unsupported");
    }
    if (!is_odd(key->n) || !is_odd(key->e)) {
        return cb_fail(error, CB_BAD_KEY, "the RSA key's %s must be an odd number",
                       is_odd(key->n) ? "e" : "n");
    }
    if (CB_OP_ALGORITHM(op) == CB_RSA_PUBLIC) {
        return CB_OK;
    }
    struct workspace *workspace = calloc(1, sizeof *workspace);
    if (!workspace) {
        return cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    const cb_status status = complete(workspace, key, derived, error);
    cb_wipe(workspace, sizeof *workspace);
    free(workspace);
    return status;
}
