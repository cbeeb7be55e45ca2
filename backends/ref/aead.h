/* What authenticated encryption works on (RFC 5116). */
#ifndef REF_AEAD_H
#define REF_AEAD_H

#include <stddef.h>
#include <stdint.h>

/* `out` may equal `in`. */
typedef struct aead_message {
    const uint8_t *iv;
    size_t iv_len;
    const uint8_t *aad;
    size_t aad_len;
    const uint8_t *in;
    size_t len;
    uint8_t *out;
} aead_message;

#endif
