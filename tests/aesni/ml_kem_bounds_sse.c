#define VEC_BYTES 16
#include "tests/aesni/ml_kem_bounds.h"
