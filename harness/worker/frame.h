/* Messages over a pipe: "CBW", the protocol version as a byte, the type in 4 bytes and the length
 * in 8, both little-endian, and then the payload. */
#ifndef HARNESS_WORKER_FRAME_H
#define HARNESS_WORKER_FRAME_H

#include <signal.h>

#include "harness/worker/wire.h"

#define PROTOCOL_VERSION 2
#define NO_DEADLINE UINT64_MAX

enum frame_outcome { FRAME_OK, FRAME_CLOSED, FRAME_LATE, FRAME_GARBAGE, FRAME_OTHER_VERSION };

/* Once this is set, as by a signal handler, whatever has to wait is late at once. */
extern volatile sig_atomic_t frame_interrupted;

/* Deadlines are on now_ns()'s clock, and hold only if the descriptor is non-blocking. */
enum frame_outcome frame_send(int fd, uint32_t type, const struct wire *payload,
                              uint64_t deadline_ns);

/* Frees `payload`, and makes it a reading wire. */
enum frame_outcome frame_receive(int fd, uint32_t *type, struct wire *payload,
                                 uint64_t deadline_ns);

#endif
