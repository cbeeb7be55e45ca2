#include "harness/cli/op_filter.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "harness/job/fields.h"
#include "harness/util/terminal.h"

static bool matches(const char *pattern, cb_op op) {
    char name[CB_OP_NAME_SIZE];
    return fnmatch(pattern, cb_op_name(op, name), FNM_CASEFOLD) == 0;
}

static void add(struct op_filter *filter, cb_op op) {
    for (size_t i = 0; i < filter->op_count; i++) {
        if (filter->ops[i] == op) {
            return;
        }
    }
    filter->ops = grow(filter->ops, filter->op_count, sizeof *filter->ops);
    filter->ops[filter->op_count++] = op;
}

static bool add_usual(struct op_filter *filter, const char *pattern) {
    bool found = false;
    for (uint32_t i = 0; cb_op_at(i); i++) {
        if (matches(pattern, cb_op_at(i))) {
            add(filter, cb_op_at(i));
            found = true;
        }
    }
    return found;
}

static bool add_unusual(struct op_filter *filter, const char *pattern) {
    bool found = false;
    for (uint32_t i = 0; cb_op_at(i); i++) {
        const uint32_t algorithm = CB_OP_ALGORITHM(cb_op_at(i));
        if (algorithm == CB_OP_ALGORITHM(cb_op_at(i + 1))) {
            continue;
        }
        for (uint32_t bits = 1; bits <= CB_MAX_NUMBER_BITS; bits++) {
            if (describe(CB_OP(algorithm, bits)).field_count &&
                matches(pattern, CB_OP(algorithm, bits))) {
                add(filter, CB_OP(algorithm, bits));
                found = true;
            }
        }
    }
    return found;
}

static void complain_of(const char *pattern) {
    cb_op op;
    cb_error error;
    const cb_status status = cb_op_parse(pattern, &op, &error);
    if (status != CB_OK && status != CB_NOT_FOUND) {
        complain("%s", error.message);
        return;
    }
    struct nearest nearest = {.word = pattern};
    for (uint32_t i = 0; cb_op_at(i); i++) {
        char name[CB_OP_NAME_SIZE];
        nearest_offer(&nearest, cb_op_name(cb_op_at(i), name));
    }
    complain("unknown operation '%s'; %s", pattern,
             nearest_advice(&nearest, "", "`cipherbed list` shows those that there are"));
}

bool op_filter_parse(struct arena *arena, const char *text, struct op_filter *filter) {
    *filter = (struct op_filter){0};
    bool valid = text ? split_list(arena, "op", text, &filter->patterns) : add_usual(filter, "*");
    for (size_t i = 0; valid && i < filter->patterns.count; i++) {
        const char *pattern = filter->patterns.items[i];
        valid = add_usual(filter, pattern) || add_unusual(filter, pattern);
        if (!valid) {
            complain_of(pattern);
        }
    }
    cb_op *grown = filter->ops;
    filter->ops = arena_copy(arena, grown, filter->op_count * sizeof *grown);
    free(grown);
    return valid;
}

bool op_filter_admits(const struct op_filter *filter, cb_op op) {
    bool admitted = filter->patterns.count == 0;
    for (size_t i = 0; !admitted && i < filter->patterns.count; i++) {
        admitted = matches(filter->patterns.items[i], op);
    }
    return admitted;
}
