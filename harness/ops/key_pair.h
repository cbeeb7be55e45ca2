/* Key pairs as people keep them: PEM or DER, of PKCS#1, SEC 1, PKCS#8 or a SubjectPublicKeyInfo. */
#ifndef HARNESS_OPS_KEY_PAIR_H
#define HARNESS_OPS_KEY_PAIR_H

#include <openssl/types.h>

#include "harness/job/job.h"

#define DER_SEQUENCE 0x30
#define PEM_BEGIN "-----BEGIN "

struct key_reading;

/* Fills in the key, or says why this one will not do. */
typedef bool key_taker(struct key_reading *reading, const EVP_PKEY *decoded);

struct key_reading {
    key_taker *take;
    struct arena *arena;
    cb_key_material *key;
    bool public_only, is_pss, encrypted;
    cb_error why; /* empty if the bytes look like no key at all */
};

/* `form` is "PEM" or "DER". */
bool key_pair_decode(struct key_reading *reading, const char *form, const char *data, size_t len);

/* From a file's bytes, which it may replace with their normalised text. Of several keys in PEM, the
 * first private one that will do is taken. */
bool key_pair_read(struct key_reading *reading, char **data, size_t *len);

#endif
