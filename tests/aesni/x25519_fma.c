#include "aesni/x25519/field_fma.h"
#include "tests/aesni/x25519_field.h"
