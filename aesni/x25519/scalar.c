#include "aesni/x25519/field_scalar.h"

#define BASE_TABLE x25519_table_scalar
#include "aesni/x25519/curve.h"

const struct x25519_kernels x25519_scalar = {LANES, {multiply_base, multiply_any}};
