/* RSA and modexp for the aesni backend: the ABI's keys and tasks on aesni/bignum. */
#ifndef BACKENDS_AESNI_RSA_H
#define BACKENDS_AESNI_RSA_H

#include "aesni/cpu.h"

#include <cipherbed/backend.h>

/* For CB_RSA_PRIVATE, CB_RSA_PUBLIC and CB_MODEXP. An even modulus is CB_UNSUPPORTED. */
cb_status aesni_rsa_prepare(const struct x86_features *allowed, cb_op op,
                            const cb_key_material *material, void **key, cb_error *error);
void aesni_rsa_free(void *key);

/* `allowed` is what the keys were prepared with. */
cb_status aesni_rsa_run(const struct x86_features *allowed, cb_work *work, cb_error *error);

#endif
