#define VEC_BYTES 32
#include "tests/aesni/ml_kem_bounds.h"
