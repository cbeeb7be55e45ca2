/* SHAKE from libcrypto, for the exhibits of ML-KEM. */
#ifndef BACKENDS_EXAMPLE_GALLERY_SHAKE_H
#define BACKENDS_EXAMPLE_GALLERY_SHAKE_H

#include <openssl/evp.h>

#include "backends/example/gallery/exhibit.h"

/* Of a 32-byte seed, followed by `more`. */
static inline void shake(const EVP_MD *kind, const uint8_t *seed, cb_bytes more, uint8_t *out,
                         size_t out_len) {
    EVP_MD_CTX *state = EVP_MD_CTX_new();
    EVP_DigestInit(state, kind);
    EVP_DigestUpdate(state, seed, 32);
    EVP_DigestUpdate(state, more.data, more.len);
    EVP_DigestFinalXOF(state, out, out_len);
    EVP_MD_CTX_free(state);
}

#endif
