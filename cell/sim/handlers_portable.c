#include "cell/sim/handlers.h"

void spusim_link_portable(struct op *ops, const uint8_t *mnemonics, size_t count) {
    link_handlers(ops, mnemonics, count);
}
