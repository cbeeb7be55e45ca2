/* P-256's key generation and ECDH, and ECDSA. Jobs have the byte layouts of cipherbed.h. */
#ifndef AESNI_P256_P256_H
#define AESNI_P256_P256_H

#include "aesni/cpu.h"
#include "aesni/job.h"
#include "aesni/p256/curve.h"

/* A call takes from 1 to this many jobs. They share its inversions. */
enum { P256_BATCH = 64 };

struct p256_kernels {
    p256_multiplier *multiply_p, *multiply_n;
    const struct p256_curve *single, *lanes;
};

/* The fastest that this CPU can run. */
const struct p256_kernels *p256_choose(const struct x86_features *cpu);

/* Sets valid[i] to say whether job i succeeded. Secret scalars must be from 1 to n - 1. */
typedef void p256_operation(const struct p256_kernels *kernels, const struct aesni_job *jobs,
                            size_t count, bool *valid);

/* A signing job's key is from p256_prepare_key, and its nonce is at `iv`. Only verification's time
 * depends on more than lengths and validity. */
p256_operation p256_base, p256_ecdh, p256_sign, p256_verify;

void p256_prepare_key(const struct p256_kernels *kernels, p256_number *key, const uint8_t d[32]);

#endif
