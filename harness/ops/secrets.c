#include "harness/ops/secrets.h"

#include "harness/ops/ecdh/p256.h"

#define P256_CHECKS "whether the scalar and the result are valid"
#define ML_KEM_Q 3329
#define ML_KEM_SECRET_VECTOR 1152 /* bytes at the start of dk. Then come ek, its hash, and z. */
#define ML_KEM_PUBLIC_PART (1184 + 32)

static bool is_secret_input(const cb_field *field) {
    return field->flags & CB_FIELD_SECRET && !is_written(field);
}

bool has_secrets(cb_op op) {
    const cb_description d = describe(op);
    bool found = false;
    for (size_t i = 0; i < d.field_count; i++) {
        found |= is_secret_input(&d.fields[i]);
    }
    for (size_t part = 0; part < CB_KEY_PARTS; part++) {
        found |= is_secret_input(&d.key[part]);
    }
    return found;
}

static void mend_p256_scalar(uint8_t *scalar, size_t len, const struct job *job) {
    (void)job;
    if (!is_p256_scalar(scalar)) {
        scalar[0] &= 0x7f;
        scalar[len - 1] |= 1;
    }
}

/* Below n. An exponent could be anything, but loses only a bit by this. */
static void mend_residue(uint8_t *number, size_t len, const struct job *job) {
    const cb_bytes n = job->key->n;
    while (len == n.len && memcmp(number, n.data, len) >= 0 && number[0]) {
        number[0] >>= 1;
    }
}

/* Two coefficients lie in three bytes, and each must be below q. */
static void mend_secret_vector(uint8_t *dk, size_t len, const struct job *job) {
    (void)len, (void)job;
    for (uint8_t *at = dk; at < dk + ML_KEM_SECRET_VECTOR; at += 3) {
        const uint32_t both = at[0] | at[1] << 8 | at[2] << 16;
        const uint32_t reduced = (both & 0xfff) % ML_KEM_Q | (both >> 12) % ML_KEM_Q << 12;
        for (size_t i = 0; i < 3; i++) {
            at[i] = (uint8_t)(reduced >> 8 * i);
        }
    }
}

static const struct secrecy exceptions[] = {
    {CB_RSA_PRIVATE, .keeps_key = true, .mend = mend_residue,
     .held = "only the input varies, since the public modulus fixes the key; modexp's test varies "
             "the exponent"},
    {CB_MODEXP, .mend = mend_residue},
    {CB_X25519_BASE, .is_little_endian = true},
    {CB_X25519, .is_little_endian = true, .derived = "whether the result is zero"},
    {CB_P256_BASE, .mend = mend_p256_scalar, .derived = P256_CHECKS},
    {CB_P256_ECDH, .mend = mend_p256_scalar, .derived = P256_CHECKS},
    {CB_ECDSA_P256_SIGN, .mend = mend_p256_scalar, .derived = P256_CHECKS},
    {CB_ML_KEM_768_KEYGEN, .kept_len = 32, .derived = "the matrix", .is_long = true,
     .held = "only z varies, since d gives the public matrix, whose sampling rightly takes a time "
             "that depends on it"},
    /* Only the fixed class's ciphertext is accepted, and that verdict must not show. */
    {CB_ML_KEM_768_DECAPS, ML_KEM_SECRET_VECTOR, ML_KEM_PUBLIC_PART, .mend = mend_secret_vector,
     .derived = "whether the key is well formed", .is_long = true},
};

struct secrecy secrecy_of(cb_op op) {
    for (size_t i = 0; i < COUNT_OF(exceptions); i++) {
        if (exceptions[i].algorithm == CB_OP_ALGORITHM(op)) {
            return exceptions[i];
        }
    }
    return (struct secrecy){0};
}

bool add_valid_jobs(struct generator *g, struct worker *oracle, size_t count, size_t len,
                    bool needs_tags, cb_error *error) {
    const cb_description *d = &g->description;
    const bool has_modulus = d->key[KEY_N].name;
    const size_t first = g->count;
    for (size_t i = 0; i < count; i++) {
        add_job_with(g, has_modulus && g->count ? g->cases->job.key : new_key(g), len);
    }
    const bool is_valid = has_modulus || (takes_message(d->fields) && !needs_tags);
    if (!is_valid && !g->family->expect(oracle, g->cases + first, count, &g->arena, error)) {
        return false;
    }
    for (size_t i = first; i < g->count; i++) {
        g->cases[i].job = job_question(d, g->cases[i].job);
    }
    return true;
}

static cb_bytes draw_secret(struct generator *g, size_t len, enum secret_class class,
                            const struct job *base) {
    const struct secrecy secrecy = secrecy_of(g->op);
    uint8_t *bytes = (uint8_t *)some_bytes(g, len).data;
    for (size_t i = 0; i < len; i++) {
        const bool is_high = (i < len / 2) != secrecy.is_little_endian;
        if (class == SECRETS_SPARSE) {
            const uint64_t random = prng_next(&g->prng);
            bytes[i] &= random & random >> 8 & random >> 16;
        } else if (class == SECRETS_ONES) {
            bytes[i] = 0xff;
        } else if (class == SECRETS_ZERO || (class == SECRETS_SHORT && is_high)) {
            bytes[i] = 0;
        }
    }
    if (secrecy.mend && len) {
        secrecy.mend(bytes, len, base);
    }
    return (cb_bytes){bytes, len};
}

struct job with_secrets(struct generator *g, const struct job *base, enum secret_class class) {
    const cb_description *d = &g->description;
    const struct secrecy secrecy = secrecy_of(g->op);
    struct job job = *base;
    for (size_t i = 0; i < d->field_count && class != SECRETS_FIXED; i++) {
        if (is_secret_input(&d->fields[i])) {
            job.fields[i] = draw_secret(g, base->fields[i].len, class, base);
        }
    }
    if (secrecy.kept_len && class != SECRETS_FIXED) {
        memcpy((uint8_t *)job.fields[IN].data + secrecy.kept_offset,
               base->fields[IN].data + secrecy.kept_offset, secrecy.kept_len);
    }
    if (base->key && !secrecy.keeps_key) { /* even the fixed class gets a key of its own */
        const cb_key_material key = *base->key;
        job.key = keep_key(g, key);
        for (size_t part = 0; part < CB_KEY_PARTS && class != SECRETS_FIXED; part++) {
            if (is_secret_input(&d->key[part])) {
                *key_part(job.key, part) = draw_secret(g, key_part(&key, part)->len, class, base);
            }
        }
    }
    return job;
}
