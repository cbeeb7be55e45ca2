/* A Montgomery multiplication whose last subtraction loses a borrow that passes through two
 * equal limbs. Random operands meet that once in 2^52 limbs. */
#include <openssl/bn.h>

#include "backends/example/gallery/exhibit.h"

#define LIMB_BITS 52

static BIGNUM *number(BN_CTX *pool, cb_bytes bytes) {
    return BN_bin2bn(bytes.data, (int)bytes.len, BN_CTX_get(pool));
}

static uint64_t limb(const BIGNUM *a, int index) {
    uint64_t value = 0;
    for (int bit = LIMB_BITS; bit-- > 0;) {
        value = value << 1 | (uint64_t)BN_is_bit_set(a, index * LIMB_BITS + bit);
    }
    return value;
}

struct field {
    BN_CTX *pool;
    BIGNUM *n, *n_prime, *m;
    int limbs;
};

static void subtract_modulus(const struct field *f, BIGNUM *a) {
    BN_zero(f->m);
    for (int i = 0, borrow = 0; i <= f->limbs; i++) {
        const uint64_t x = limb(a, i), y = limb(f->n, i), difference = x - y - (uint64_t)borrow;
        for (int bit = 0; bit < LIMB_BITS; bit++) {
            (difference >> bit & 1 ? BN_set_bit : BN_clear_bit)(f->m, i * LIMB_BITS + bit);
        }
        borrow = x < y;
    }
    BN_copy(a, f->m);
}

static void multiply(const struct field *f, BIGNUM *a, const BIGNUM *b) {
    BN_mul(a, a, b, f->pool);
    BN_mul(f->m, a, f->n_prime, f->pool);
    BN_mask_bits(f->m, f->limbs * LIMB_BITS);
    BN_mul(f->m, f->m, f->n, f->pool);
    BN_add(a, a, f->m);
    BN_rshift(a, a, f->limbs * LIMB_BITS);
    if (BN_cmp(a, f->n) >= 0) {
        subtract_modulus(f, a);
    }
}

static void power(const struct exhibit_key *key, cb_task *task) {
    BN_CTX *pool = BN_CTX_new();
    BN_CTX_start(pool);
    struct field f = {pool, number(pool, key->n), BN_CTX_get(pool), BN_CTX_get(pool), 0};
    BIGNUM *base = number(pool, (cb_bytes){task->in, task->len}), *e = number(pool, key->exponent);
    BIGNUM *radix = BN_CTX_get(pool), *x = BN_CTX_get(pool);
    f.limbs = (BN_num_bits(f.n) + LIMB_BITS - 1) / LIMB_BITS;
    BN_set_bit(radix, f.limbs * LIMB_BITS);
    BN_sub(f.n_prime, radix, BN_mod_inverse(x, f.n, radix, pool));
    BN_mod_mul(base, base, radix, f.n, pool);
    BN_copy(x, base);
    for (int bit = BN_num_bits(e) - 1; bit-- > 0;) {
        multiply(&f, x, x);
        if (BN_is_bit_set(e, bit)) {
            multiply(&f, x, base);
        }
    }
    multiply(&f, x, BN_value_one());
    BN_bn2binpad(x, task->out, (int)task->len);
    BN_CTX_end(pool);
    BN_CTX_free(pool);
}

void exhibit_run(cb_op op, cb_task *tasks, uint64_t count) {
    for (cb_task *task = tasks; task < tasks + count; task++) {
        if (is(op, CB_RSA_PUBLIC)) {
            power(task->key, task);
        } else {
            honest(op, task);
        }
    }
}
