#include "backends/fiat/keys.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare_names(const void *a, const void *b) {
    const cb_bytes *first = a, *second = b;
    if (first->len != second->len) {
        return first->len < second->len ? -1 : 1;
    }
    return memcmp(first->data, second->data, first->len);
}

static void free_family(const struct fiat_keyring *keyring, struct fiat_family *family) {
    for (size_t i = 0; i < FIAT_MODULI && family->prepared[i]; i++) {
        cb_wipe(family->prepared[i], keyring->arithmetic->prepared_bytes);
        free(family->prepared[i]);
    }
    cb_wipe(family, sizeof *family);
    free(family);
}

static bool prepare_moduli(const struct fiat_arithmetic *arithmetic, struct fiat_family *family) {
    for (size_t i = 0; arithmetic->prepare && i < FIAT_MODULI; i++) {
        const struct modulus *m = &family->moduli[i];
        family->prepared[i] = calloc(1, arithmetic->prepared_bytes);
        if (!family->prepared[i]) {
            return false;
        }
        arithmetic->prepare(arithmetic, family->prepared[i], m,
                            i == FIAT_MOD_N ? m->bytes : family->prime_bytes);
    }
    return true;
}

static struct fiat_family *family_for(struct fiat_keyring *keyring,
                                      const cb_key_material *material) {
    struct fiat_family *const *known = tfind(&material->n, &keyring->families, compare_names);
    if (known) {
        return *known;
    }
    struct fiat_family *family = calloc(1, sizeof *family);
    if (!family) {
        return NULL;
    }
    memcpy(family->n_bytes, material->n.data, material->n.len);
    family->name = (cb_bytes){family->n_bytes, material->n.len};
    family->prime_bytes = material->p.len > material->q.len ? material->p.len : material->q.len;
    struct modulus *p = &family->moduli[FIAT_MOD_P];
    modulus_init(p, material->p);
    modulus_init(&family->moduli[FIAT_MOD_Q], material->q);
    modulus_init(&family->moduli[FIAT_MOD_N], material->n);
    limbs_read(family->q_inverse, material->qinv);
    modulus_multiply(family->q_inverse, family->q_inverse, p->r_squared, p);
    if (!prepare_moduli(keyring->arithmetic, family) ||
        !tsearch(family, &keyring->families, compare_names)) {
        free_family(keyring, family);
        return NULL;
    }
    return family;
}

/* a + b mod m, where a is below m and b at most m. */
static uint64_t add_small(uint64_t a, uint64_t b, uint64_t m) {
    const double_limb lowered = (double_limb)a + b - m;
    return (uint64_t)lowered + (m & limb_mask((limb)(lowered >> (2 * LIMB_BITS - 1))));
}

/* The k below e for which e divides 1 + k * (prime - 1), by trying them all. */
static limb find_k(const struct modulus *prime, unsigned e) {
    uint64_t rest = 0;
    for (size_t at = 8 * prime->bytes; at-- > 0;) {
        const uint64_t bit = prime->value[at / LIMB_BITS] >> (at % LIMB_BITS) & 1;
        rest = add_small(rest, rest + bit, e);
    }
    rest = add_small(rest, e - 1, e);
    limb found = 0;
    for (uint64_t k = 0, sum = 1; k < e; k++, sum = add_small(sum, rest, e)) {
        found |= k & limb_mask_if_zero(sum);
    }
    return found;
}

/* Swaps dp and dq if this key has its primes in the opposite order to the family's. */
static void take_private_exponents(struct fiat_key *key, const cb_key_material *material) {
    limb differs = 0;
    limbs_read_padded(key->d[0], FIAT_MAX_LIMBS, material->p);
    for (size_t i = 0; i < MAX_LIMBS; i++) {
        differs |= key->d[0][i] ^ key->family->moduli[FIAT_MOD_P].value[i];
    }
    const limb swaps = ~limb_mask_if_zero(differs);
    limbs_read_padded(key->d[0], FIAT_MAX_LIMBS, material->dp);
    limbs_read_padded(key->d[1], FIAT_MAX_LIMBS, material->dq);
    for (size_t i = 0; i < FIAT_MAX_LIMBS; i++) {
        const limb change = (key->d[0][i] ^ key->d[1][i]) & swaps;
        key->d[0][i] ^= change;
        key->d[1][i] ^= change;
    }
}

bool fiat_key_init(struct fiat_keyring *keyring, struct fiat_key *key,
                   const cb_key_material *material) {
    _Static_assert(FIAT_MAX_SMALL_EXPONENT == UINT8_MAX, "a small exponent is one of one byte");
    struct fiat_family *family = key->family = family_for(keyring, material);
    if (!family) {
        return false;
    }
    family->key_count++;
    take_private_exponents(key, material);
    if (material->e.len == 1 && material->e.data[0] > 1) {
        key->small_exponent = material->e.data[0];
        for (size_t prime = 0; prime < FIAT_PRIMES; prime++) {
            key->k[prime] = find_k(&family->moduli[prime], key->small_exponent);
        }
    }
    return true;
}

void fiat_key_release(struct fiat_keyring *keyring, const struct fiat_key *key) {
    if (key->family && --key->family->key_count == 0) {
        tdelete(key->family, &keyring->families, compare_names);
        free_family(keyring, key->family);
    }
}

/* Combines the keys' values of k, by the Chinese remainder theorem, into the k for the product of
 * their exponents. */
static uint64_t joint_k(const struct fiat_key *const keys[], size_t count, size_t prime,
                        uint64_t product) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t e = keys[i]->small_exponent, others = product / e;
        uint64_t unit = others * fiat_invert_public(others, e);
        for (int bit = 0; e >> bit; bit++, unit = add_small(unit, unit, product)) {
            sum = add_small(sum, unit & limb_mask(keys[i]->k[prime] >> bit & 1), product);
        }
    }
    return sum;
}

/* (1 + k * (prime - 1)) / E. The division is exact, so it is a multiplication by 1 / E mod R. */
void fiat_root_exponent(limb *result, const struct fiat_key *const keys[], size_t count,
                        size_t prime) {
    const struct modulus *m = &keys[0]->family->moduli[prime];
    uint64_t product = 1;
    for (size_t i = 0; i < count; i++) {
        product *= keys[i]->small_exponent;
    }
    const limb k = joint_k(keys, count, prime, product), inverse = limb_invert(product);
    limb carry = 1, borrow = 0;
    for (size_t i = 0; i < m->limbs; i++) {
        const double_limb dividend = (double_limb)(m->value[i] - (i == 0)) * k + carry;
        carry = (limb)(dividend >> LIMB_BITS);
        result[i] = ((limb)dividend - borrow) * inverse;
        borrow = (limb)(((double_limb)result[i] * product + borrow) >> LIMB_BITS);
    }
}

/* Garner's formula: mod_q + q * ((mod_p - mod_q) / q mod p). */
void fiat_combine(limb *result, const limb *mod_p, const limb *mod_q,
                  const struct fiat_family *family) {
    const struct modulus *p = &family->moduli[FIAT_MOD_P], *q = &family->moduli[FIAT_MOD_Q];
    limb multiple[FIAT_MAX_LIMBS];
    if (q->limbs == p->limbs) {
        modulus_multiply_difference(multiple, mod_p, mod_q, family->q_inverse, p);
    } else {
        modulus_enter(multiple, mod_q, q->limbs, p);
        modulus_leave(multiple, multiple, p);
        modulus_multiply_difference(multiple, mod_p, multiple, family->q_inverse, p);
    }
    memcpy(result, mod_q, q->limbs * sizeof *result);
    for (size_t i = 0; i < p->limbs; i++) {
        result[q->limbs + i] = limbs_add_multiple(result + i, q->value, multiple[i], q->limbs);
    }
    cb_wipe(multiple, p->limbs * sizeof *multiple);
}
