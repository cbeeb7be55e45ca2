/* An operation's fields, and the one check of their lengths. The library links this too, so it
 * allocates nothing. */
#ifndef HARNESS_JOB_FIELDS_H
#define HARNESS_JOB_FIELDS_H

#include <cipherbed/backend.h>
#include <stdbool.h>

/* The places in cb_description.fields of an operation that has one field in each buffer. */
enum { IN, OUT, IV, AAD, TAG };

enum { KEY_SECRET, KEY_N, KEY_E, KEY_D, KEY_P, KEY_Q, KEY_DP, KEY_DQ, KEY_QINV };

static inline cb_bytes *key_part(const cb_key_material *key, size_t part) {
    return (cb_bytes *)((const char *)key + offsetof(cb_key_material, secret)) + part;
}

/* An unknown operation has no fields. */
cb_description describe(cb_op op);

bool takes_key(const cb_field key[CB_KEY_PARTS]);

/* The parts of the material that the operation uses. */
cb_key_material key_for(const cb_field key[CB_KEY_PARTS], const cb_key_material *material);

/* Whether the input is a message of the caller's length, and not a number or a point. */
static inline bool takes_message(const cb_field *fields) {
    return fields[IN].max_len == CB_MAX_MESSAGE_BYTES;
}

static inline bool is_written(const cb_field *field) {
    return field->flags & CB_FIELD_WRITTEN;
}

/* Whether the job was found to be forged or invalid, which is as much an answer as CB_OK. */
static inline bool is_refusal(cb_status status) {
    return status == CB_AUTH_FAILED || status == CB_REJECTED;
}

/* Whether its jobs are given a tag, and fail unless it is right. */
bool checks_tag(cb_op op);

static inline bool field_fits(const cb_field *field, uint64_t len) {
    return len >= field->min_len && len <= field->max_len && !(len & (field->step_len - 1));
}

/* The status and the words for a length that does not fit. */
cb_status field_refuse(cb_op op, const cb_field *field, uint64_t len, cb_error *error);

/* The fields in one buffer, taken as one. With none, it has no name and only length 0 fits. */
cb_field buffer_rule(const cb_field fields[CB_MAX_FIELDS], uint32_t buffer);

static inline uint64_t op_bytes(cb_op op) {
    return (CB_OP_BITS(op) + 7) / 8;
}

/* A big-endian number without its leading zero bytes, and the bits in that. */
cb_bytes significant_bytes(cb_bytes number);
uint64_t significant_bits(cb_bytes number);

#endif
