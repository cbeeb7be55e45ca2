/* Validating key material, and preparing it on a backend. */
#include <inttypes.h>
#include <stdlib.h>

#include "harness/core/handles.h"
#include "harness/ops/rsa/guard_key.h"
#include "harness/ops/rsa/rsa_key.h"

/* The released layout; later ones may be longer. */
#define FIRST_MATERIAL_SIZE (offsetof(cb_key_material, qinv) + sizeof(cb_bytes))

static const uint8_t zero_byte[1];

static bool is_odd(cb_bytes number) {
    return number.len > 0 && (number.data[number.len - 1] & 1);
}

static cb_status check_secret(const struct op_rules *rules, const char *op_name, cb_bytes *secret,
                              cb_error *error) {
    if (secret->len > CB_MAX_MESSAGE_BYTES) {
        return cb_fail(error, CB_TOO_LARGE, "the key is longer than the limit of 1 GiB");
    }
    const enum key_kind kind = rules->algorithm->key;
    const uint64_t wanted = kind == KEY_AES     ? op_key_bytes(rules->op)
                            : kind == KEY_GHASH ? BLOCK_BYTES
                                                : secret->len;
    if (secret->len != wanted) {
        return cb_fail(error, CB_BAD_KEY, "%s needs a key of %" PRIu64 " bytes, not %" PRIu64,
                       op_name, wanted, secret->len);
    }
    if (secret->len == 0) {
        secret->data = zero_byte;
    }
    return secret->data ? CB_OK : cb_fail(error, CB_BAD_ARGUMENT, "the key is a null pointer");
}

static cb_status trim_numbers(cb_key_material *key, bool keep_length_of_d, cb_error *error) {
    static const char *const names[] = {"n", "e", "d", "p", "q", "dp", "dq", "qinv"};
    cb_bytes *const numbers[] = {&key->n, &key->e,  &key->d,  &key->p,
                                 &key->q, &key->dp, &key->dq, &key->qinv};
    for (size_t i = 0; i < CB_COUNT(numbers); i++) {
        cb_bytes *number = numbers[i];
        if (number->len && !number->data) {
            return cb_fail(error, CB_BAD_ARGUMENT, "the key's %s is a null pointer", names[i]);
        }
        if (number != &key->d || !keep_length_of_d || number->len > CB_MAX_NUMBER_BYTES) {
            *number = significant_bytes(*number);
        }
        if (number->len > CB_MAX_NUMBER_BYTES) {
            return cb_fail(error, CB_TOO_LARGE, "the key's %s is longer than the limit of %d bits",
                           names[i], CB_MAX_NUMBER_BITS);
        }
    }
    return CB_OK;
}

static cb_status check_numbers(const struct op_rules *rules, const char *op_name,
                               cb_key_material *key, struct rsa_key_storage *storage,
                               cb_error *error) {
    const enum key_kind kind = rules->algorithm->key;
    /* Trimming a secret exponent would reveal its leading zeros. */
    const cb_status status = trim_numbers(key, kind == KEY_MODEXP, error);
    if (status != CB_OK) {
        return status;
    }
    if (significant_bits(key->n) != CB_OP_BITS(rules->op)) {
        return cb_fail(error, CB_BAD_KEY, "%s needs a modulus of %u bits, not %" PRIu64, op_name,
                       (unsigned)CB_OP_BITS(rules->op), significant_bits(key->n));
    }
    if (kind == KEY_MODEXP) {
        if (!is_odd(key->n) && (rules->capability_flags & CB_CAP_ODD_MODULUS_ONLY)) {
            return cb_fail(error, CB_UNSUPPORTED, "an even modulus is unsupported by %s",
                           rules->backend->info.name);
        }
        const cb_bytes exponent = key->d.len ? key->d : (cb_bytes){zero_byte, 1};
        *key = (cb_key_material){.size = sizeof *key, .n = key->n, .d = exponent};
        return CB_OK;
    }
    if (!is_odd(key->n) || !is_odd(key->e)) {
        return cb_fail(error, CB_BAD_KEY, "the RSA key's %s must be an odd number",
                       is_odd(key->n) ? "e" : "n");
    }
    if (kind == KEY_RSA_PUBLIC) {
        *key = (cb_key_material){.size = sizeof *key, .n = key->n, .e = key->e};
        return CB_OK;
    }
    return rsa_key_complete(key, storage, error);
}

static cb_bytes keep(uint8_t *storage, cb_bytes bytes) {
    if (bytes.len) {
        memcpy(storage, bytes.data, bytes.len);
    }
    return (cb_bytes){storage, bytes.len};
}

static cb_status prepare(cb_backend *backend, cb_op op, const cb_key_material *material,
                         cb_key **key, cb_error *error) {
    if (!backend->table.prepare_key) {
        return cb_fail(error, CB_DEVICE_ERROR, "%s has no prepare_key", backend->info.name);
    }
    cb_key *fresh = malloc(sizeof *fresh + material->n.len + material->e.len);
    if (!fresh) {
        return cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    *fresh = (cb_key){.backend = backend, .op = op};
    fresh->n = keep(fresh->numbers, material->n);
    fresh->e = keep(fresh->numbers + material->n.len, material->e);

    cb_error said;
    const cb_status status = backend->table.prepare_key(backend->instance, op, material,
                                                        &fresh->prepared, blank_error(&said));
    if (status != CB_OK) {
        free(fresh);
        return backend_outcome(backend, status, &said, error);
    }
    *key = fresh;
    return CB_OK;
}

cb_status cb_key_new(cb_backend *backend, cb_op op, const cb_key_material *material, cb_key **key,
                     cb_error *error) {
    if (!backend || !material || !key) {
        return cb_fail(error, CB_BAD_ARGUMENT, "cb_key_new was given a null pointer");
    }
    *key = NULL;
    if (material->size < FIRST_MATERIAL_SIZE) {
        return cb_fail(error, CB_BAD_ARGUMENT, "the key material's size is not set");
    }
    struct op_rules rules;
    cb_status status = backend_rules(backend, op, &rules, error);
    if (status != CB_OK) {
        return status;
    }
    char name[CB_OP_NAME_SIZE];
    cb_op_name(op, name);
    if (rules.algorithm->key == KEY_NONE) {
        return cb_fail(error, CB_BAD_KEY, "%s takes no key", name);
    }
    if (!works_on_numbers(rules.algorithm)) {
        cb_key_material checked = {.size = sizeof checked, .secret = material->secret};
        status = check_secret(&rules, name, &checked.secret, error);
        return status == CB_OK ? prepare(backend, op, &checked, key, error) : status;
    }

    struct rsa_key_storage storage;
    cb_key_material checked = {0};
    memcpy(&checked, material, FIRST_MATERIAL_SIZE);
    checked.size = sizeof checked;
    status = check_numbers(&rules, name, &checked, &storage, error);
    if (status == CB_OK) {
        status = prepare(backend, op, &checked, key, error);
    }
    cb_wipe(&storage, sizeof storage);
    return status;
}

void cb_key_free(cb_key *key) {
    if (key) {
        if (key->backend->table.free_key) {
            key->backend->table.free_key(key->backend->instance, key->op, key->prepared);
        }
        guard_key_free(key->guard);
        free(key);
    }
}
