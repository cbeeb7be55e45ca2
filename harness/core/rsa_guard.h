/* The two defences around an RSA private operation. Blinding hides the input from the backend's
 * side channels (Kocher). The fault check withholds a wrong result, one of which can reveal a prime
 * (Boneh, DeMillo and Lipton). Numbers are big-endian and as long as n. */
#ifndef HARNESS_CORE_RSA_GUARD_H
#define HARNESS_CORE_RSA_GUARD_H

#include <cipherbed/cipherbed.h>
#include <stdbool.h>

struct rsa_guard;

struct rsa_guard *rsa_guard_new(cb_bytes n, cb_bytes e);
void rsa_guard_free(struct rsa_guard *guard);

/* Writes in * r^e for a fresh r, and the `unblinder` that takes r off the result. Fails only if the
 * system gives no random bytes. */
bool rsa_blind(struct rsa_guard *guard, const uint8_t *in, uint8_t *blinded, uint8_t *unblinder);
void rsa_unblind(struct rsa_guard *guard, uint8_t *result, const uint8_t *unblinder);

/* Whether result^e is `in`. */
bool rsa_verify(struct rsa_guard *guard, const uint8_t *in, const uint8_t *result);

#endif
