#include "aesni/x25519/field_ifma.h"

#define BASE_TABLE x25519_table_ifma
#include "aesni/x25519/curve.h"

const struct x25519_kernels x25519_ifma = {LANES, {multiply_base, multiply_any}};
