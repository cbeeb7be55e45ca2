/* ECDSA's nonces: RFC 6979 on HMAC-SHA256, with fresh randomness as section 3.6's additional data.
 * Neither a poor source of randomness nor a fault during a second signature then reveals the key.
 */
#ifndef HARNESS_OPS_ECDSA_LIBRARY_NONCE_H
#define HARNESS_OPS_ECDSA_LIBRARY_NONCE_H

#include "harness/ops/algorithm.h"

/* The steps of signing. */
cb_status nonce_keep_key(cb_key *key, const cb_key_material *material);
cb_status nonce_add(struct op_batch *batch, const cb_job *job, cb_task *task, cb_error *error);
cb_status nonce_draw(struct op_batch *batch, cb_error *error);

enum { HASH_BYTES = 32, HASH_BLOCK = 64, MOST_AT_ONCE = 16 };

/* SHA-256 of up to MOST_AT_ONCE messages of one length. A digest may overwrite its own message. */
typedef void sha256_batch(uint8_t *const *messages, size_t len, uint8_t *const *digests,
                          size_t count);

sha256_batch portable_sha256;

/* NULL if the CPU lacks the instructions. The function itself is NULL where aesni cannot be built.
 */
__attribute__((weak, visibility("hidden"))) sha256_batch *sha256_on_lanes(void);

#endif
