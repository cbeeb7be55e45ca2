#include "backends/fiat/keys.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare_names(const void *a, const void *b) {
    const struct fiat_bytes *first = a, *second = b;
    if (first->len != second->len) {
        return first->len < second->len ? -1 : 1;
    }
    return memcmp(first->data, second->data, first->len);
}

static void free_family(const struct fiat_keyring *keyring, struct fiat_family *family) {
    keyring->arithmetic->release(&family->n);
    for (size_t prime = 0; prime < FIAT_PRIMES; prime++) {
        keyring->arithmetic->release(&family->primes[prime]);
    }
    fiat_wipe(family, sizeof *family);
    free(family);
}

static struct fiat_family *family_for(struct fiat_keyring *keyring,
                                      const struct fiat_key_material *material) {
    struct fiat_family *const *known = tfind(&material->n, &keyring->families, compare_names);
    if (known) {
        return *known;
    }
    struct fiat_family *family = calloc(1, sizeof *family);
    if (!family) {
        return NULL;
    }
    memcpy(family->n_bytes, material->n.data, material->n.len);
    family->name = (struct fiat_bytes){family->n_bytes, material->n.len};
    family->prime_bytes = material->p.len > material->q.len ? material->p.len : material->q.len;
    fiat_modulus_init(&family->n, material->n);
    fiat_modulus_init(&family->primes[0], material->p);
    fiat_modulus_init(&family->primes[1], material->q);
    fiat_from_bytes(family->q_inverse, FIAT_MAX_LIMBS, material->q_inverse);
    fiat_multiply(family->q_inverse, family->q_inverse, family->primes[0].r_squared,
                  &family->primes[0]);
    const struct fiat_arithmetic *arithmetic = keyring->arithmetic;
    if (!arithmetic->prepare(arithmetic, &family->n, material->n.len) ||
        !arithmetic->prepare(arithmetic, &family->primes[0], family->prime_bytes) ||
        !arithmetic->prepare(arithmetic, &family->primes[1], family->prime_bytes) ||
        !tsearch(family, &keyring->families, compare_names)) {
        free_family(keyring, family);
        return NULL;
    }
    return family;
}

/* a + b mod m, where a is below m and b at most m. */
static uint64_t add_small(uint64_t a, uint64_t b, uint64_t m) {
    const fiat_double_limb lowered = (fiat_double_limb)a + b - m;
    return (uint64_t)lowered + (m & fiat_mask((fiat_limb)(lowered >> (2 * FIAT_LIMB_BITS - 1))));
}

/* The k below e for which e divides 1 + k * (prime - 1), by trying them all. */
static fiat_limb find_k(const struct fiat_modulus *prime, unsigned e) {
    uint64_t rest = 0;
    for (size_t at = 8 * prime->bytes; at-- > 0;) {
        const uint64_t bit = prime->value[at / FIAT_LIMB_BITS] >> (at % FIAT_LIMB_BITS) & 1;
        rest = add_small(rest, rest + bit, e);
    }
    rest = add_small(rest, e - 1, e);
    fiat_limb found = 0;
    for (uint64_t k = 0, sum = 1; k < e; k++, sum = add_small(sum, rest, e)) {
        found |= k & fiat_mask_if_zero(sum);
    }
    return found;
}

/* The key may name its primes in the other order than the family's first did. */
static void take_private_exponents(struct fiat_key *key, const struct fiat_key_material *material) {
    fiat_limb differs = 0;
    fiat_from_bytes(key->d[0], FIAT_MAX_LIMBS, material->p);
    for (size_t i = 0; i < FIAT_MAX_LIMBS; i++) {
        differs |= key->d[0][i] ^ key->family->primes[0].value[i];
    }
    const fiat_limb swaps = ~fiat_mask_if_zero(differs);
    fiat_from_bytes(key->d[0], FIAT_MAX_LIMBS, material->dp);
    fiat_from_bytes(key->d[1], FIAT_MAX_LIMBS, material->dq);
    for (size_t i = 0; i < FIAT_MAX_LIMBS; i++) {
        const fiat_limb change = (key->d[0][i] ^ key->d[1][i]) & swaps;
        key->d[0][i] ^= change;
        key->d[1][i] ^= change;
    }
}

struct fiat_key *fiat_key_new(struct fiat_keyring *keyring,
                              const struct fiat_key_material *material) {
    _Static_assert(FIAT_MAX_SMALL_EXPONENT == UINT8_MAX, "a small exponent is one of one byte");
    struct fiat_key *key = calloc(1, sizeof *key);
    struct fiat_family *family = key ? family_for(keyring, material) : NULL;
    if (!family) {
        free(key);
        return NULL;
    }
    key->family = family;
    family->key_count++;
    take_private_exponents(key, material);
    if (material->e.len == 1 && material->e.data[0] > 1) {
        key->small_exponent = material->e.data[0];
        for (size_t prime = 0; prime < FIAT_PRIMES; prime++) {
            key->k[prime] = find_k(&family->primes[prime], key->small_exponent);
        }
    }
    return key;
}

void fiat_key_free(struct fiat_keyring *keyring, struct fiat_key *key) {
    if (--key->family->key_count == 0) {
        tdelete(key->family, &keyring->families, compare_names);
        free_family(keyring, key->family);
    }
    fiat_wipe(key, sizeof *key);
    free(key);
}

/* The k for the product of the exponents, from each one's by the Chinese remainder theorem. */
static uint64_t joint_k(const struct fiat_key *const keys[], size_t count, size_t prime,
                        uint64_t product) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t e = keys[i]->small_exponent, others = product / e;
        uint64_t unit = others * fiat_invert_public(others, e);
        for (int bit = 0; e >> bit; bit++, unit = add_small(unit, unit, product)) {
            sum = add_small(sum, unit & fiat_mask(keys[i]->k[prime] >> bit & 1), product);
        }
    }
    return sum;
}

/* (1 + k * (prime - 1)) / E. The division is exact, so it is a multiplication by 1 / E mod R. */
void fiat_root_exponent(fiat_limb *result, const struct fiat_key *const keys[], size_t count,
                        size_t prime) {
    const struct fiat_modulus *m = &keys[0]->family->primes[prime];
    uint64_t product = 1;
    for (size_t i = 0; i < count; i++) {
        product *= keys[i]->small_exponent;
    }
    const fiat_limb k = joint_k(keys, count, prime, product), inverse = fiat_invert_limb(product);
    fiat_limb carry = 1, owed = 0;
    for (size_t i = 0; i < m->limbs; i++) {
        const fiat_double_limb dividend = (fiat_double_limb)(m->value[i] - (i == 0)) * k + carry;
        carry = (fiat_limb)(dividend >> FIAT_LIMB_BITS);
        result[i] = ((fiat_limb)dividend - owed) * inverse;
        owed = (fiat_limb)(((fiat_double_limb)result[i] * product + owed) >> FIAT_LIMB_BITS);
    }
}

/* Garner's formula: mod_q + q * ((mod_p - mod_q) / q mod p). */
void fiat_combine(fiat_limb *result, const fiat_limb *mod_p, const fiat_limb *mod_q,
                  const struct fiat_family *family) {
    const struct fiat_modulus *p = &family->primes[0], *q = &family->primes[1];
    fiat_limb multiple[FIAT_MAX_LIMBS];
    if (q->limbs == p->limbs) {
        fiat_multiply_difference(multiple, mod_p, mod_q, family->q_inverse, p);
    } else {
        fiat_to_montgomery(multiple, mod_q, q->limbs, p);
        fiat_from_montgomery(multiple, multiple, p);
        fiat_multiply_difference(multiple, mod_p, multiple, family->q_inverse, p);
    }
    memcpy(result, mod_q, q->limbs * sizeof *result);
    for (size_t i = 0; i < p->limbs; i++) {
        result[q->limbs + i] = fiat_add_multiple(result + i, q->value, multiple[i], q->limbs);
    }
    fiat_wipe(multiple, p->limbs * sizeof *multiple);
}
