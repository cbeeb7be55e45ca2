/* The encodings of RFC 8017 and RFC 5246 around the raw private operation. A block is as long as
 * the modulus. A function that returns false has put the reason on OpenSSL's error queue. */
#ifndef TLS_PROVIDER_RSA_PADDING_H
#define TLS_PROVIDER_RSA_PADDING_H

#include <cipherbed/cipherbed.h>
#include <openssl/types.h>
#include <stdbool.h>
#include <stddef.h>

enum { PREMASTER_BYTES = 48 };

/* With no `hash`, the digest is taken to be a whole DigestInfo. */
bool pad_pkcs1_signature(uint8_t *block, size_t len, const EVP_MD *hash, cb_bytes digest);

/* `salt` is a length, or a name as in OpenSSL's "saltlen" parameter. */
bool pad_pss(uint8_t *block, size_t bits, const EVP_MD *hash, const EVP_MD *mask_hash,
             const char *salt, cb_bytes digest);

/* `message` has room for a whole block. */
bool unpad_pkcs1(const uint8_t *block, size_t len, uint8_t *message, size_t *message_len);
bool unpad_oaep(const uint8_t *block, size_t len, const EVP_MD *hash, const EVP_MD *mask_hash,
                cb_bytes label, uint8_t *message, size_t *message_len);

/* Gives the premaster secret, or random bytes if the padding or the version is wrong. Neither the
 * result nor the time taken tells which. `other_version` is also accepted, unless it is 0. */
bool unpad_premaster(const uint8_t *block, size_t len, unsigned version, unsigned other_version,
                     uint8_t premaster[PREMASTER_BYTES]);

#endif
