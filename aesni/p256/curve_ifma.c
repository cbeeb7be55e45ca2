#include "aesni/p256/field_ifma.h"
#include "aesni/p256/multiply.h"

const struct p256_curve p256_curve_ifma = {LANES, multiply};
