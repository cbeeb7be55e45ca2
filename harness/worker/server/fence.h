/* Buffers between guard pages, with canaries in the gap, so that a stray access is noticed. */
#ifndef HARNESS_WORKER_SERVER_FENCE_H
#define HARNESS_WORKER_SERVER_FENCE_H

#include <stdint.h>

#include "harness/worker/messages.h"

/* `name` is a constant such as "output". A touch of a guard page ends the process, which first
 * tells the client the buffer's name. */
uint8_t *fence_alloc(const char *name, uint64_t len, struct alignment alignment);

/* Words for a canary of this buffer that has changed, or NULL. */
const char *fence_overrun(struct arena *arena, const char *name, const uint8_t *buffer,
                          uint64_t len);

void fence_free_all(void);

#endif
