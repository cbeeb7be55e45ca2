/* Checks an RSA private key and derives the parts that it lacks. */
#ifndef HARNESS_OPS_RSA_RSA_KEY_H
#define HARNESS_OPS_RSA_RSA_KEY_H

#include <cipherbed/cipherbed.h>

struct rsa_key_storage {
    uint8_t d[CB_MAX_NUMBER_BYTES], p[CB_MAX_NUMBER_BYTES], q[CB_MAX_NUMBER_BYTES];
    uint8_t dp[CB_MAX_NUMBER_BYTES], dq[CB_MAX_NUMBER_BYTES], qinv[CB_MAX_NUMBER_BYTES];
};

/* `key` has odd n and e, and no number in it has leading zeros or is past the limit. On success it
 * is as backend.h promises, and points into `storage`. */
cb_status rsa_key_complete(cb_key_material *key, struct rsa_key_storage *storage, cb_error *error);

#endif
