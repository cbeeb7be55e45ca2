/* Checks key material against the operation's description, and prepares it on a backend. */
#include <stdlib.h>

#include "harness/core/backend.h"

/* The released layout; later ones may be longer. */
#define FIRST_MATERIAL_SIZE (offsetof(cb_key_material, qinv) + sizeof(cb_bytes))

static cb_status check_part(cb_op op, const cb_field *field, cb_bytes *part, cb_error *error) {
    const bool is_null = !part->data;
    if (!is_null && (field->flags & CB_FIELD_NUMBER) && part->len > field->max_len) {
        *part = significant_bytes(*part);
    }
    if (!field_fits(field, part->len)) {
        return field_refuse(op, field, part->len, error) == CB_TOO_LARGE ? CB_TOO_LARGE
                                                                         : CB_BAD_KEY;
    }
    part->data = is_null ? (const uint8_t *)"" : part->data;
    return is_null && part->len
               ? cb_fail(error, CB_BAD_ARGUMENT, "the %s is a null pointer", field->noun)
               : CB_OK;
}

static cb_status prepare(cb_backend *backend, cb_op op, const cb_field *fields,
                         const cb_key_material *material, cb_key **key, cb_error *error) {
    if (!backend->table.prepare_key) {
        return cb_fail(error, CB_DEVICE_ERROR, "%s has no prepare_key", backend->info.name);
    }
    cb_key_material shown = {0};
    size_t len = 0;
    for (size_t part = 0; part < CB_KEY_PARTS; part++) {
        if (!(fields[part].flags & CB_FIELD_SECRET)) {
            *key_part(&shown, part) = *key_part(material, part);
            len += key_part(material, part)->len;
        }
    }
    cb_key *fresh = malloc(sizeof *fresh + len);
    if (!fresh) {
        return cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    *fresh = (cb_key){backend->serial | op, backend, op, .public_parts = shown};
    for (size_t part = 0, at = 0; at < len; at += key_part(&shown, part++)->len) {
        cb_bytes *kept = key_part(&fresh->public_parts, part);
        kept->data = kept->len ? memcpy(fresh->bytes + at, kept->data, kept->len) : NULL;
    }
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
    const struct algorithm *algorithm;
    const cb_capability *capability;
    cb_status status = backend_find(backend, op, &algorithm, &capability, error);
    if (status != CB_OK) {
        return status;
    }
    if (!takes_key(algorithm->key)) {
        char name[CB_OP_NAME_SIZE];
        return cb_fail(error, CB_BAD_KEY, "%s takes no key", cb_op_name(op, name));
    }
    cb_key_material used = key_for(algorithm->key, material);
    for (size_t part = 0; part < CB_KEY_PARTS && status == CB_OK; part++) {
        const cb_field field = field_at_size(algorithm->key[part], op);
        status = field.name ? check_part(op, &field, key_part(&used, part), error) : CB_OK;
    }
    struct derived_parts derived;
    const bool has_step = status == CB_OK && algorithm->steps && algorithm->steps->check_key;
    status =
        has_step ? algorithm->steps->check_key(op, capability, &used, &derived, error) : status;
    status = status == CB_OK ? prepare(backend, op, algorithm->key, &used, key, error) : status;
    if (status == CB_OK && algorithm->steps && algorithm->steps->keep_key &&
        algorithm->steps->keep_key(*key, &used) != CB_OK) {
        cb_key_free(*key);
        *key = NULL;
        status = cb_fail(error, CB_NO_MEMORY, "out of memory");
    }
    cb_wipe(&derived, has_step ? sizeof derived : 0);
    return status;
}

void cb_key_free(cb_key *key) {
    if (key) {
        if (key->backend->table.free_key) {
            key->backend->table.free_key(key->backend->instance, key->op, key->prepared);
        }
        if (key->state) {
            key->free_state(key->state);
        }
        free(key);
    }
}
