/* GMP: RSA and modexp. Secrets go through the mpn_sec functions, on scratch that the key owns. */
#include "backends/rows.h"

#include <gmp.h>

#define LIMB_BYTES sizeof(mp_limb_t)
#define MAX_LIMBS ((mp_size_t)(CB_MAX_NUMBER_BYTES / LIMB_BYTES))
_Static_assert(GMP_NAIL_BITS == 0, "limbs are filled with whole bytes");

typedef struct number {
    mp_size_t size;
    mp_limb_t limbs[MAX_LIMBS]; /* zero above `size` */
} number;

typedef struct power {
    number modulus;
    number exponent;
    mp_bitcnt_t exponent_bits; /* from its length, not its value */
} power;

typedef struct gmp_key {
    power whole; /* modulo n */
    power p, q;
    number qinv;
    mp_limb_t base[MAX_LIMBS + 1];
    mp_limb_t mod_p[MAX_LIMBS + 1], mod_q[MAX_LIMBS + 1];
    mp_limb_t product[2 * MAX_LIMBS];
    mp_limb_t *scratch;
    size_t scratch_bytes;
} gmp_key;

typedef struct gmp_instance {
    row_table table;
    char library[32];
    cb_fact fact;
    mpz_t public_result;
} gmp_instance;

static mp_size_t larger(mp_size_t a, mp_size_t b) {
    return a > b ? a : b;
}

static mp_size_t limbs_for(uint64_t bytes) {
    return (mp_size_t)((bytes + LIMB_BYTES - 1) / LIMB_BYTES);
}

/* Unlike mpz_import and mpz_export, these two do not look at the value. */
static void read_limbs(mp_limb_t *limbs, mp_size_t size, const uint8_t *bytes, uint64_t len) {
    mpn_zero(limbs, size);
    for (uint64_t i = 0; i < len; i++) {
        limbs[i / LIMB_BYTES] |= (mp_limb_t)bytes[len - 1 - i] << (8 * (i % LIMB_BYTES));
    }
}

static void write_limbs(uint8_t *bytes, uint64_t len, const mp_limb_t *limbs) {
    for (uint64_t i = 0; i < len; i++) {
        bytes[len - 1 - i] = (uint8_t)(limbs[i / LIMB_BYTES] >> (8 * (i % LIMB_BYTES)));
    }
}

static void set_number(number *to, cb_bytes from) {
    to->size = limbs_for(from.len);
    read_limbs(to->limbs, to->size, from.data, from.len);
}

static void set_power(power *to, cb_bytes modulus, cb_bytes exponent) {
    set_number(&to->modulus, modulus);
    set_number(&to->exponent, exponent);
    to->exponent_bits = 8 * exponent.len;
}

/* mpn_sec_powm requires a positive base, so n is added to the input. Returns the base's size. */
static mp_size_t load_base(gmp_key *key, const cb_task *task) {
    const number *n = &key->whole.modulus;
    const mp_size_t size = larger(n->size, limbs_for(task->len));
    read_limbs(key->base, size, task->in, task->len);
    key->base[size] = mpn_cnd_add_n(1, key->base, key->base, n->limbs, size);
    return size + 1;
}

static void raise_base(gmp_key *key, mp_limb_t *result, mp_size_t base_size, const power *to) {
    mpn_sec_powm(result, key->base, base_size, to->exponent.limbs, to->exponent_bits,
                 to->modulus.limbs, to->modulus.size, key->scratch);
}

/* mpn_sec_mul takes the longer factor first. */
static void multiply(gmp_key *key, const mp_limb_t *a, mp_size_t a_size, const number *b) {
    if (a_size >= b->size) {
        mpn_sec_mul(key->product, a, a_size, b->limbs, b->size, key->scratch);
    } else {
        mpn_sec_mul(key->product, b->limbs, b->size, a, a_size, key->scratch);
    }
}

static void rsa_private(cb_task *task) {
    gmp_key *key = task->key;
    const number *p = &key->p.modulus;
    const number *q = &key->q.modulus;
    const mp_size_t base_size = load_base(key, task);
    raise_base(key, key->mod_p, base_size, &key->p);
    raise_base(key, key->mod_q, base_size, &key->q); /* stays zero above q's size */

    /* Garner: mod_q + q * ((mod_p - mod_q) * qinv mod p) */
    const mp_size_t wider = larger(p->size, q->size);
    mpn_copyi(key->product, key->mod_q, wider);
    mpn_sec_div_r(key->product, wider, p->limbs, p->size, key->scratch);
    const mp_limb_t borrow = mpn_cnd_sub_n(1, key->mod_p, key->mod_p, key->product, p->size);
    mpn_cnd_add_n(borrow, key->mod_p, key->mod_p, p->limbs, p->size);
    multiply(key, key->mod_p, p->size, &key->qinv);
    mpn_sec_div_r(key->product, 2 * p->size, p->limbs, p->size, key->scratch);
    mpn_copyi(key->mod_p, key->product, p->size);
    multiply(key, key->mod_p, p->size, q);
    mpn_cnd_add_n(1, key->product, key->product, key->mod_q, key->whole.modulus.size);
    write_limbs(task->out, task->len, key->product);
}

static cb_status rsa_public(const row_call *call, cb_task *task) {
    gmp_instance *self = call->context;
    gmp_key *key = task->key;
    const number *n = &key->whole.modulus;
    const number *e = &key->whole.exponent;
    mpz_t base, exponent, modulus;
    read_limbs(key->base, n->size, task->in, task->len);
    mpz_powm(self->public_result, mpz_roinit_n(base, key->base, n->size),
             mpz_roinit_n(exponent, e->limbs, e->size), mpz_roinit_n(modulus, n->limbs, n->size));
    for (mp_size_t i = 0; i < n->size; i++) {
        key->product[i] = mpz_getlimbn(self->public_result, i);
    }
    write_limbs(task->out, task->len, key->product);
    return CB_OK;
}

static void modexp(cb_task *task) {
    gmp_key *key = task->key;
    raise_base(key, key->product, load_base(key, task), &key->whole);
    write_limbs(task->out, task->len, key->product);
}

static mp_size_t power_scratch(cb_bytes modulus, cb_bytes exponent) {
    return mpn_sec_powm_itch(MAX_LIMBS + 1, 8 * exponent.len, limbs_for(modulus.len));
}

static mp_size_t crt_scratch(const cb_key_material *material) {
    const mp_size_t p_size = limbs_for(material->p.len);
    const mp_size_t q_size = limbs_for(material->q.len);
    const mp_size_t wider = larger(p_size, q_size);
    const mp_size_t powers =
        larger(power_scratch(material->p, material->dp), power_scratch(material->q, material->dq));
    return larger(powers,
                  larger(mpn_sec_div_r_itch(2 * wider, p_size), mpn_sec_mul_itch(wider, wider)));
}

static cb_status add_scratch(gmp_key *key, mp_size_t limbs, cb_error *error) {
    key->scratch_bytes = (size_t)limbs * LIMB_BYTES;
    key->scratch = malloc(key->scratch_bytes);
    return key->scratch ? CB_OK : cb_fail(error, CB_NO_MEMORY, "no memory for a key");
}

static void free_scratch(const row_call *call, void *prepared) {
    (void)call;
    gmp_key *key = prepared;
    if (key->scratch) {
        cb_wipe(key->scratch, key->scratch_bytes);
        free(key->scratch);
    }
}

static cb_status prepare_public(const row_call *call, const cb_key_material *material,
                                void *prepared) {
    (void)call;
    gmp_key *key = prepared;
    set_power(&key->whole, material->n, material->e);
    return CB_OK;
}

static cb_status prepare_private(const row_call *call, const cb_key_material *material,
                                 void *prepared) {
    gmp_key *key = prepared;
    set_power(&key->whole, material->n, material->e);
    set_power(&key->p, material->p, material->dp);
    set_power(&key->q, material->q, material->dq);
    set_number(&key->qinv, material->qinv);
    return add_scratch(key, crt_scratch(material), call->error);
}

static cb_status prepare_modexp(const row_call *call, const cb_key_material *material,
                                void *prepared) {
    gmp_key *key = prepared;
    set_power(&key->whole, material->n, material->d);
    return add_scratch(key, power_scratch(material->n, material->d), call->error);
}

static const key_type private_key = {sizeof(gmp_key), prepare_private, free_scratch};
static const key_type public_key = {sizeof(gmp_key), .prepare = prepare_public};
static const key_type modexp_key = {sizeof(gmp_key), prepare_modexp, free_scratch};

/* The mpn_sec functions hide operands but not moduli: they look up tables by a modulus's first and
 * last bits. In RSA's private operation the moduli are the secret primes. */
static const row rows[] = {
    {CB_CAP_RSA(CB_RSA_PRIVATE, 0), &private_key, .run_task = rsa_private},
    {CB_CAP_RSA(CB_RSA_PUBLIC, 0), &public_key, .try_task = rsa_public},
    {CB_CAP_MODEXP(CB_CAP_CONSTANT_TIME | CB_CAP_ODD_MODULUS_ONLY), &modexp_key,
     .run_task = modexp},
};

static cb_status open_gmp(const cb_option *options, uint64_t option_count, cb_info *info,
                          void **instance, cb_error *error) {
    (void)options, (void)option_count;
    gmp_instance *self = calloc(1, sizeof *self);
    if (!self) {
        return cb_fail(error, CB_NO_MEMORY, "no memory for the gmp backend");
    }
    mpz_init2(self->public_result, CB_MAX_NUMBER_BITS);
    (void)snprintf(self->library, sizeof self->library, "GMP %s", gmp_version);
    self->fact = (cb_fact){"library", self->library};
    rows_add(&self->table, self, rows, CB_COUNT(rows));
    rows_declare(&self->table, info);
    info->facts = &self->fact;
    info->fact_count = 1;
    *instance = self;
    return CB_OK;
}

static void close_gmp(void *instance) {
    gmp_instance *self = instance;
    mpz_clear(self->public_result);
    free(self);
}

const cb_backend_table cb_backend_entry = {
    CB_BACKEND_HEADER, .name = "gmp",      .summary = "GNU MP: RSA and modexp on mpn_sec_powm",
    .open = open_gmp,  .close = close_gmp, ROW_CALLS,
};
