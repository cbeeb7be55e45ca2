#include "aesni/bignum/kernels.h"

/* Here `limbs` is the block that a length must be a multiple of. Wider blocks are faster. */
static const struct bn_kernels mulx_kernels[] = {
    {8, bn_multiply_mulx8, bn_square_mulx8, bn_reduce_mulx8, bn_select_sse2},
    {6, bn_multiply_mulx6, bn_square_mulx6, bn_reduce_mulx6, bn_select_sse2},
    {4, bn_multiply_mulx4, bn_square_mulx4, bn_reduce_mulx4, bn_select_sse2},
};
static const struct bn_kernels baseline_kernels = {2, bn_multiply_baseline, bn_square_baseline,
                                                   bn_reduce_baseline, bn_select_sse2};

static struct bn_kernels padded_to_hold(struct bn_kernels kernels, size_t limbs) {
    const size_t block = kernels.limbs;
    kernels.limbs = (limbs + block - 1) / block * block;
    return kernels;
}

static struct bn_kernels least_padded_mulx(size_t limbs) {
    struct bn_kernels best = padded_to_hold(mulx_kernels[0], limbs);
    for (size_t i = 1; i < sizeof mulx_kernels / sizeof *mulx_kernels; i++) {
        const struct bn_kernels narrower = padded_to_hold(mulx_kernels[i], limbs);
        if (narrower.limbs < best.limbs) {
            best = narrower;
        }
    }
    if (best.limbs == 8) {
        best.square = bn_square_one_block_mulx8;
        best.reduce = bn_reduce_one_block_mulx8;
    }
    return best;
}

struct bn_kernels bn_choose_kernels(const struct bn_method *method, size_t limbs) {
    const struct x86_features *allowed = &method->allowed;
    struct bn_kernels kernels =
        bn_has_mulx(allowed) ? least_padded_mulx(limbs) : padded_to_hold(baseline_kernels, limbs);
    if (method->multiplication == BN_BY_COLUMNS) {
        kernels.multiply = bn_multiply_columns;
        kernels.square = bn_square_columns;
    } else if (method->multiplication == BN_KARATSUBA) {
        kernels.multiply = bn_multiply_karatsuba;
        kernels.square = bn_square_karatsuba;
    }
    if (method->reduction == BN_ONE_STEP) {
        kernels.reduce = NULL;
    }
    if (allowed->avx2 && kernels.limbs % 8 == 0) {
        kernels.select = bn_select_avx2;
    }
    return kernels;
}
