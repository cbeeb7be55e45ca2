/* Leaves the simulator's work out of the count: on a Cell, it is the SPUs' and not the PPU's. */
#include "backends/ppu/guest/mark.h"
#include "cell/sim/spusim.h"

DECLARE_WRAPPER(spusim_new);
DECLARE_WRAPPER(spusim_load);
DECLARE_WRAPPER(spusim_run);

spusim *WRAPPER(spusim_new)(unsigned spus) {
    mark(SHALLOWER, 0);
    spusim *machine = REAL(spusim_new)(spus);
    mark(DEEPER, 0);
    return machine;
}

bool WRAPPER(spusim_load)(spusim *machine, unsigned spu, const void *elf, size_t len) {
    mark(SHALLOWER, 0);
    const bool loaded = REAL(spusim_load)(machine, spu, elf, len);
    mark(DEEPER, 0);
    return loaded;
}

struct spusim_event WRAPPER(spusim_run)(spusim *machine, uint64_t max_cycles) {
    mark(SHALLOWER, 0);
    const struct spusim_event event = REAL(spusim_run)(machine, max_cycles);
    mark(DEEPER, 0);
    return event;
}
