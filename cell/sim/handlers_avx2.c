#ifdef __x86_64__
#define WITH_AVX2
#include "cell/sim/handlers.h"

void spusim_link_avx2(struct op *ops, const uint8_t *mnemonics, size_t count) {
    link_handlers(ops, mnemonics, count);
}
#endif
