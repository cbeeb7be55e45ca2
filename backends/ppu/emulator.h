/* A worker for the PPU, running under QEMU with the instruction counter if QEMU loads it. */
#ifndef BACKENDS_PPU_EMULATOR_H
#define BACKENDS_PPU_EMULATOR_H

#include "backends/ppu/counter.h"
#include "harness/worker/client.h"

#define EMULATOR "qemu-ppc64"
/* The 970 models lack ldbrx, which the Cell has, and QEMU has no model of the Cell itself. */
#define EMULATED_CPU "power7"

struct emulator;

/* Starts the worker and opens `spec` in it. `*opened` must be closed even after a failure. */
cb_status emulator_open(const char *spec, struct emulator **opened, cb_error *error);
void emulator_close(struct emulator *emulator);

const cb_info *emulator_info(const struct emulator *emulator);

/* If it does not, the totals stay zero. */
bool emulator_counts(const struct emulator *emulator);

/* `bytes` is the size of the request's data. The result lives until the next request. */
cb_status emulator_run(struct emulator *emulator, const struct run_request *request, uint64_t bytes,
                       const struct run_result **result, struct totals *totals, cb_error *error);

#endif
