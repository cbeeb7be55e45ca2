#define fe_multiply p256_multiply_p_baseline
#define fe_square p256_square_p_baseline
#include "aesni/p256/field_words.h"
#include "aesni/p256/multiply.h"

const struct p256_curve p256_curve_baseline = {LANES, multiply};
