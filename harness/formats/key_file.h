#ifndef HARNESS_FORMATS_KEY_FILE_H
#define HARNESS_FORMATS_KEY_FILE_H

#include <cipherbed/cipherbed.h>
#include <stdbool.h>

#include "harness/util/memory.h"

/* Reads an RSA key, private or public: PEM or DER (PKCS#1, PKCS#8, SubjectPublicKeyInfo), or lines
 * of "n = HEX" for any of n, e, d, p, q, dp, dq and qinv. Of several keys in a PEM file, the first
 * private one is taken. The numbers live in `arena`; cb_key_new judges whether they make a key.
 * With `public_only`, a key of more than two primes gives its n and e. */
bool key_file_read(const char *path, bool public_only, struct arena *arena, cb_key_material *key,
                   cb_error *error);

/* The same from PEM text or DER bytes. Fails for a key that is restricted to PSS, too. */
bool key_decode(cb_bytes encoded, struct arena *arena, cb_key_material *key);

/* A new RSA key, by libcrypto. */
cb_key_material key_generate(struct arena *arena, uint32_t bits);

/* Reads a symmetric key. `format` is "raw", "hex", or NULL to tell by the contents and by `len`,
 * the length that the key must have or 0 for any. It fails where that leaves a doubt. */
bool key_file_read_secret(const char *path, const char *format, uint64_t len, struct arena *arena,
                          cb_bytes *secret, cb_error *error);

/* One number of an RSA key, in hex. Refuses what was surely meant as decimal, above all 65537,
 * which would otherwise make another valid key. */
bool key_number_read(struct arena *arena, const char *text, cb_bytes *number, cb_error *error);

#endif
