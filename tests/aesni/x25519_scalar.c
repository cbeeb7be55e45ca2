#include "aesni/x25519/field_scalar.h"
#include "tests/aesni/x25519_field.h"
