/* AES, SHA and HMAC on AWS-LC. A failure leaves its reason in the library's error queue. */
#ifndef BACKENDS_AWS_LC_SYMMETRIC_H
#define BACKENDS_AWS_LC_SYMMETRIC_H

#include <cipherbed/backend.h>
#include <stdbool.h>

/* Whatever is stored in `prepared` must be released, even after a failure. */
bool symmetric_prepare(cb_op op, cb_bytes secret, void **prepared);
void symmetric_release(cb_op op, void *prepared);
bool symmetric_run(const cb_work *work);

#endif
