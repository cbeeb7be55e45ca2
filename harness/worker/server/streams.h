/* The worker's standard streams. The protocol moves to descriptors of its own, so that a backend
 * that prints or reads cannot disturb it. */
#ifndef HARNESS_WORKER_SERVER_STREAMS_H
#define HARNESS_WORKER_SERVER_STREAMS_H

#include "harness/worker/messages.h"

/* From now on standard output is noted, and its first few kilobytes go to standard error. */
bool streams_claim(int *requests, int *replies);

/* The start of what was printed since the last call, or NULL. */
const char *streams_take_printed(struct arena *arena);

/* Tells the client something while its request is open. It allocates nothing, so a process that is
 * crashing may call it. */
void notice_send(enum message_type type, const char *text);

#endif
