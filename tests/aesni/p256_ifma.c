#include "aesni/p256/field_ifma.h"
#include "tests/aesni/p256_lanes.h"
