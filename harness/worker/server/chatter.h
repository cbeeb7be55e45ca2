/* Catches what a backend prints to standard output, which belongs to the program that loads it. */
#ifndef HARNESS_WORKER_SERVER_CHATTER_H
#define HARNESS_WORKER_SERVER_CHATTER_H

#include <stdbool.h>

#include "harness/util/memory.h"

/* From now on standard output is noted, and its first few kilobytes go to standard error. */
bool chatter_catch(void);

/* The start of what was printed since the last call, or NULL. */
const char *chatter_take(struct arena *arena);

#endif
