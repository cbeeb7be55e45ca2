/* Finds an operation's row among the families' tables. */
#ifndef HARNESS_CORE_OPS_H
#define HARNESS_CORE_OPS_H

#include "harness/ops/algorithm.h"

/* NULL unless both the algorithm and its size exist. */
const struct algorithm *algorithm_of(cb_op op);

/* The field with its lengths at the operation's size. */
cb_field field_at_size(cb_field field, cb_op op);

#endif
