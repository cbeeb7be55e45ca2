#include "harness/job/fields.h"

cb_description describe(cb_op op) {
    cb_description description = {.size = sizeof description};
    (void)cb_op_describe(op, &description);
    return description;
}

bool takes_key(const cb_field key[CB_KEY_PARTS]) {
    return key[KEY_SECRET].name || key[KEY_N].name;
}

cb_key_material key_for(const cb_field key[CB_KEY_PARTS], const cb_key_material *material) {
    cb_key_material used = {.size = sizeof used};
    for (size_t part = 0; part < CB_KEY_PARTS; part++) {
        *key_part(&used, part) = key[part].name ? *key_part(material, part) : (cb_bytes){0};
    }
    return used;
}

cb_status field_refuse(cb_op op, const cb_field *field, uint64_t len, cb_error *error) {
    char name[CB_OP_NAME_SIZE], rule[64];
    const unsigned long long min = field->min_len, max = field->max_len, step = field->step_len;
    const bool has_limit = min < max && max >= CB_MAX_NUMBER_BYTES;
    const cb_status status = field->buffer == CB_BUFFER_IV ? CB_BAD_IV : CB_BAD_LENGTH;
    cb_op_name(op, name);
    if (field->buffer != CB_BUFFER_TAG && len > (has_limit ? max : CB_MAX_MESSAGE_BYTES)) {
        return cb_fail(error, CB_TOO_LARGE, "the %s of %s is longer than the limit of %s",
                       field->noun, name, max == CB_MAX_NUMBER_BYTES ? "8192 bits" : "1 GiB");
    }
    if (!field->name) {
        return cb_fail(error, status, "%s takes no %s", name, field->noun);
    }
    (void)snprintf(rule, sizeof rule,
                   min == max          ? "%llu"
                   : min + step == max ? "%llu or %llu"
                   : !has_limit        ? "%llu to %llu"
                   : step > 1          ? "a multiple of %llu"
                                       : "%llu or more",
                   has_limit && step > 1 ? step : min, max);
    return cb_fail(error, status, "%s needs %s %s of %s bytes, not %llu", name,
                   strchr("AEIOaeio", *field->noun) ? "an" : "a", field->noun, rule,
                   (unsigned long long)len);
}

cb_field buffer_rule(const cb_field fields[CB_MAX_FIELDS], uint32_t buffer) {
    static const char *const nouns[CB_BUFFERS] = {"IV", "AAD", "input", "output", "tag"};
    cb_field sum = {.noun = nouns[buffer], .buffer = buffer};
    for (const cb_field *field = fields; field < fields + CB_MAX_FIELDS && field->name; field++) {
        if (field->buffer == buffer) {
            sum.name = field->name;
            sum.flags |= field->flags;
            sum.min_len += field->min_len;
            sum.max_len += field->max_len;
            sum.usual_len += field->usual_len;
            sum.step_len = field->step_len;
        }
    }
    return sum;
}

bool checks_tag(cb_op op) {
    const cb_description d = describe(op);
    const cb_field tag = buffer_rule(d.fields, CB_BUFFER_TAG);
    return tag.name && !is_written(&tag);
}

cb_bytes significant_bytes(cb_bytes number) {
    while (number.len > 0 && number.data[0] == 0) {
        number = (cb_bytes){number.data + 1, number.len - 1};
    }
    return number;
}

uint64_t significant_bits(cb_bytes number) {
    number = significant_bytes(number);
    return number.len ? 8 * (number.len - 1) + 32 - (uint64_t)__builtin_clz(number.data[0]) : 0;
}
