/* The operations that --op names. */
#ifndef HARNESS_CLI_OP_FILTER_H
#define HARNESS_CLI_OP_FILTER_H

#include <cipherbed/cipherbed.h>

#include "harness/util/arguments.h"

struct op_filter {
    struct words patterns; /* none: every operation */
    /* What they spell out, in order and without repeats. A glob stands for the usual sizes,
     * unless it matches only others. */
    cb_op *ops;
    size_t op_count;
};

/* `text` is names and globs between commas, or NULL. Complains if one matches nothing. */
bool op_filter_parse(struct arena *arena, const char *text, struct op_filter *filter);

/* Whether a pattern matches the operation, whatever its size. */
bool op_filter_admits(const struct op_filter *filter, cb_op op);

#endif
