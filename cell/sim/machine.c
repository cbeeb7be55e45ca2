#include "cell/sim/machine.h"

#include <stdarg.h>

bool spusim_fail(spusim *machine, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(machine->error, sizeof machine->error, format, arguments);
    va_end(arguments);
    return false;
}

void spusim_describe(spusim *machine, const struct spu *spu, uint32_t address, const char *what) {
    const struct spusim_function *function = spusim_function_at(&spu->symbols, address, NULL);
    if (function == spu->symbols.functions) {
        spusim_fail(machine, "SPU %u at 0x%05x: %s", spu->number, address, what);
    } else {
        spusim_fail(machine, "SPU %u at 0x%05x (%.64s+0x%x): %s", spu->number, address,
                    function->name, address - function->address, what);
    }
}

void spusim_announce(spusim *machine, const struct spu *spu, enum spusim_event_kind kind,
                     uint32_t address, uint32_t code) {
    machine->event = (struct spusim_event){kind, spu->number, address, code};
    machine->has_event = true;
}

bool spusim_fault(spusim *machine, struct spu *spu, uint32_t address, const char *format, ...) {
    char what[sizeof machine->error];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    spusim_describe(machine, spu, address, what);
    spusim_announce(machine, spu, SPUSIM_FAULT, address, 0);
    spu->state = SPU_STOPPED;
    spu->mfc.queued = 0;
    return false;
}

const char *spusim_error(const spusim *machine) {
    return machine->error;
}
