#define VEC_BYTES 64
#include "tests/aesni/ml_kem_bounds.h"
