/* The two defences around a batch of RSA private operations. Blinding hides the input from the
 * backend's side channels (Kocher). The fault check withholds a wrong result, one of which can
 * reveal a prime (Boneh, DeMillo and Lipton).
 *
 * Call guard_add for each task, guard_begin, the backend, guard_finish, and guard_release for each
 * task that the backend did. The backend sees only copies, and its result is read once, so what is
 * released is what was checked, against the caller's input. */
#ifndef HARNESS_OPS_RSA_RSA_GUARD_H
#define HARNESS_OPS_RSA_RSA_GUARD_H

#include <cipherbed/backend.h>

#include "harness/ops/rsa/guard_key.h"

struct guarded_batch;
struct guard_lanes;

/* The bytes that a batch needs, for a modulus of `len` bytes. Its owner zeroes them beforehand and
 * wipes them afterwards. */
size_t guarded_batch_size(size_t jobs, size_t len);

/* Copies the task's input, and points the task at the batch's own buffers. */
void guard_add(struct guarded_batch *batch, struct guard_key *key, cb_task *task);

/* Writes the tasks' inputs. `*lanes` starts as NULL and is kept between batches; free() frees it.
 * `flags` are CB_RSA_*. */
cb_status guard_begin(struct guarded_batch *batch, struct guard_lanes **lanes, uint64_t flags,
                      cb_error *error);

void guard_finish(struct guarded_batch *batch);

/* Writes the result of the task that was added as number `index`, or answers CB_FAULT. */
cb_status guard_release(struct guarded_batch *batch, size_t index, uint8_t *out);

#endif
