#ifndef HARNESS_WORKER_SERVER_INSTRUCTIONS_H
#define HARNESS_WORKER_SERVER_INSTRUCTIONS_H

#include "harness/worker/messages.h"

/* Times those of the instructions behind the floors that this CPU has: none, except on x86-64. */
void time_instructions(struct arena *arena, struct instruction_costs *costs);

#endif
