/* The few things that the harness works out for itself, with OpenSSL's libcrypto. */
#ifndef HARNESS_FORMATS_LIBCRYPTO_H
#define HARNESS_FORMATS_LIBCRYPTO_H

#include <openssl/types.h>

#include "harness/formats/vector_case.h"

/* Ends the program unless libcrypto succeeded; with valid arguments only memory can be lacking. */
void libcrypto_must(bool succeeded);

BIGNUM *libcrypto_number(cb_bytes bytes);

/* Frees the number. */
cb_bytes libcrypto_bytes(struct arena *arena, BIGNUM *number);

/* The key has 16, 24 or 32 bytes, and `in` is whole blocks. */
cb_bytes libcrypto_aes_cbc(struct arena *arena, bool encrypt, cb_bytes key, const uint8_t iv[16],
                           cb_bytes in);

/* `op` is one of the HMACs. */
cb_bytes libcrypto_hmac(struct arena *arena, cb_op op, cb_bytes key, cb_bytes in);

/* As long as the modulus, which is not zero. */
cb_bytes libcrypto_power(struct arena *arena, cb_bytes base, cb_bytes exponent, cb_bytes modulus);

cb_bytes libcrypto_product(struct arena *arena, cb_bytes a, cb_bytes b);

/* `digits` holds nothing else. */
cb_bytes libcrypto_decimal(struct arena *arena, const char *digits);

/* The SHA of `unit` repeated to `len` bytes. */
cb_bytes libcrypto_sha(struct arena *arena, cb_op op, cb_bytes unit, uint64_t len);

#endif
