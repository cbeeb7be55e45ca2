/* Maps the ABI's symmetric operations onto the kernels in aesni/. */
#ifndef BACKENDS_AESNI_SYMMETRIC_H
#define BACKENDS_AESNI_SYMMETRIC_H

#include "aesni/aes/aes.h"

#include <cipherbed/backend.h>

cb_status aesni_symmetric_prepare(const struct aes_kernels *aes, cb_op op, cb_bytes secret,
                                  void **key, cb_error *error);
void aesni_symmetric_free(cb_op op, void *key);
void aesni_symmetric_run(const struct aes_kernels *aes, cb_work *work);

#endif
