#include "harness/core/ops.h"

#include <stdlib.h>
#include <strings.h>

#define DECLARE(family, number) extern const struct algorithm family##_algorithms[];
#define LIST(family, number) family##_algorithms,
EACH_FAMILY(DECLARE)
static const struct algorithm *const families[] = {EACH_FAMILY(LIST) NULL};

#define FOR_EACH_ALGORITHM(algorithm)                                                              \
    for (const struct algorithm *const *family = families; *family; family++)                      \
        for (const struct algorithm *(algorithm) = *family; (algorithm)->id; (algorithm)++)

static bool in_steps(uint64_t bits, uint32_t min, uint32_t max, uint32_t step) {
    return bits >= min && bits <= max && (step <= 1 || (bits - min) % step == 0);
}

static bool has_size(const struct sizes *sizes, uint64_t bits) {
    return sizes ? in_steps(bits, sizes->min_bits, sizes->max_bits, sizes->step_bits) : bits == 0;
}

const struct algorithm *algorithm_of(cb_op op) {
    FOR_EACH_ALGORITHM(algorithm) {
        if (algorithm->id == CB_OP_ALGORITHM(op)) {
            return has_size(algorithm->sizes, CB_OP_BITS(op)) ? algorithm : NULL;
        }
    }
    return NULL;
}

static bool name_matches(const struct algorithm *algorithm, const char *name, uint64_t *bits) {
    const size_t prefix_len = strlen(algorithm->prefix);
    if (strncasecmp(name, algorithm->prefix, prefix_len) != 0) {
        return false;
    }
    name += prefix_len;
    char *end;
    *bits = strtoull(name, &end, 10);
    return algorithm->sizes ? *name >= '0' && *name <= '9' && !strcasecmp(end, algorithm->suffix)
                            : *name == '\0';
}

cb_status cb_op_parse(const char *name, cb_op *op, cb_error *error) {
    if (!name || !op) {
        return cb_fail(error, CB_BAD_ARGUMENT, "cb_op_parse was given a null pointer");
    }
    FOR_EACH_ALGORITHM(algorithm) {
        const struct sizes *sizes = algorithm->sizes;
        uint64_t bits;
        if (!name_matches(algorithm, name, &bits)) {
            continue;
        }
        if (sizes && !has_size(sizes, bits)) {
            const bool past_limit = sizes->max_bits == CB_MAX_NUMBER_BITS && bits > sizes->max_bits;
            return cb_fail(error, past_limit ? CB_TOO_LARGE : CB_BAD_ARGUMENT,
                           "%s: the size must be %s bits", name, sizes->in_words);
        }
        *op = CB_OP(algorithm->id, bits);
        return CB_OK;
    }
    return cb_fail(error, CB_NOT_FOUND, "unknown operation '%s'", name);
}

const char *cb_op_name(cb_op op, char name[CB_OP_NAME_SIZE]) {
    const struct algorithm *algorithm = algorithm_of(op);
    if (algorithm && algorithm->sizes) {
        (void)snprintf(name, CB_OP_NAME_SIZE, "%s%u%s", algorithm->prefix, (unsigned)CB_OP_BITS(op),
                       algorithm->suffix);
    } else {
        (void)snprintf(name, CB_OP_NAME_SIZE, "%s", algorithm ? algorithm->prefix : "unknown");
    }
    return name;
}

cb_op cb_op_at(uint32_t index) {
    FOR_EACH_ALGORITHM(algorithm) {
        const struct sizes *sizes = algorithm->sizes;
        for (size_t i = 0; i < (sizes ? CB_COUNT(sizes->usual_bits) : 1); i++) {
            if ((!sizes || sizes->usual_bits[i]) && index-- == 0) {
                return CB_OP(algorithm->id, sizes ? sizes->usual_bits[i] : 0);
            }
        }
    }
    return 0;
}

cb_field field_at_size(cb_field field, cb_op op) {
    field.min_len = field.min_len == OP_BYTES ? op_bytes(op) : field.min_len;
    field.max_len = field.max_len == OP_BYTES ? op_bytes(op) : field.max_len;
    field.usual_len = field.usual_len == OP_BYTES ? op_bytes(op) : field.usual_len;
    return field;
}

cb_status cb_op_describe(cb_op op, cb_description *description) {
    if (!description || description->size < offsetof(cb_description, batch_flags) + 8) {
        return CB_BAD_ARGUMENT;
    }
    const struct algorithm *algorithm = algorithm_of(op);
    if (!algorithm) {
        return CB_NOT_FOUND;
    }
    description->field_count = 0;
    for (size_t i = 0; i < CB_MAX_FIELDS; i++) {
        description->fields[i] = field_at_size(algorithm->fields[i], op);
        description->field_count += algorithm->fields[i].name != NULL;
    }
    for (size_t part = 0; part < CB_KEY_PARTS; part++) {
        description->key[part] = field_at_size(algorithm->key[part], op);
    }
    description->batch_flags = algorithm->batch_flags;
    return CB_OK;
}

uint64_t cb_op_output_length(cb_op op, uint64_t in_len) {
    const struct algorithm *algorithm = algorithm_of(op);
    if (!algorithm) {
        return 0;
    }
    const cb_field out = field_at_size(buffer_rule(algorithm->fields, CB_BUFFER_OUT), op);
    return out.flags & CB_FIELD_LIKE_INPUT ? in_len : out.max_len;
}

const cb_capability *cb_find_capability(const cb_info *info, cb_op op) {
    for (uint64_t i = 0; info && i < info->capability_count; i++) {
        const cb_capability *capability = &info->capabilities[i];
        if (capability->algorithm == CB_OP_ALGORITHM(op) &&
            in_steps(CB_OP_BITS(op), capability->min_bits, capability->max_bits,
                     capability->step_bits)) {
            return capability;
        }
    }
    return NULL;
}
