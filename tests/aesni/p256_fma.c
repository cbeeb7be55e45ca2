#include "aesni/p256/field_fma.h"
#include "tests/aesni/p256_lanes.h"
