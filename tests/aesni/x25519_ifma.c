#include "aesni/x25519/field_ifma.h"
#include "tests/aesni/x25519_field.h"
