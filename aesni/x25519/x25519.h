/* X25519 (RFC 7748). A job's `in` is its scalar, then u unless that is the base point's. */
#ifndef AESNI_X25519_X25519_H
#define AESNI_X25519_X25519_H

#include "aesni/cpu.h"
#include "aesni/job.h"

enum { X25519_BYTES = 32 };
enum x25519_point { X25519_BASE_POINT, X25519_ANY_POINT };

/* The kernels that a CPU uses. */
struct x25519_tier;
const struct x25519_tier *x25519_choose(const struct x86_features *cpu);

/* Like an aesni_kernel. A point of small order gives zeros. */
void x25519_run(const struct x25519_tier *tier, enum x25519_point point,
                const struct aesni_job *jobs, size_t count);

#endif
