/* The unit of work of every symmetric kernel. */
#ifndef AESNI_JOB_H
#define AESNI_JOB_H

#include <stddef.h>
#include <stdint.h>

/* One whole message. Buffers may be unaligned and `out` may equal `in`; no byte outside them is
 * touched. A kernel ignores the fields that its operation does not have.
 *
 * The layout is that of the ABI's cb_task, so the backend passes its tasks without copying them. */
struct __attribute__((may_alias)) aesni_job {
    const void *key;
    const uint8_t *in;
    uint8_t *out;
    size_t len;
    const uint8_t *iv;
    size_t iv_len;
    const uint8_t *aad;
    size_t aad_len;
    uint8_t tag[16]; /* written in both directions */
    uint8_t callers_own[48];
};

/* Runs independent jobs in any order. Their AES keys may differ, but not in size. No branch or
 * address depends on a key or on the data. */
typedef void aesni_kernel(struct aesni_job *jobs, size_t count);

#endif
