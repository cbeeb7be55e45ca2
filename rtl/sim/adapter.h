// What the adapter of a user's core may call, and what it must define. It is included before the
// adapter, after the model's header. docs/verilog.md is the manual.
#ifndef RTL_SIM_ADAPTER_H
#define RTL_SIM_ADAPTER_H

#include <cipherbed/backend.h>

#include "rtl/sim/ports.h"

using Core = Vuser; // its members are the top module's ports

// One cycle: the clock falls, and rises. Throws if the job has taken too long.
void tick(Core &core, const char *file = __builtin_FILE(), int line = __builtin_LINE());

// The adapter defines these, and an array `const cb_op operations[]`.
void reset(Core &core);
void load_key(Core &core, cb_op op, const uint8_t *key);
void run(Core &core, cb_op op, cb_task &job);

#endif
