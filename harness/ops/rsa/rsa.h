/* What the command line's part of the family shares. */
#ifndef HARNESS_OPS_RSA_RSA_H
#define HARNESS_OPS_RSA_RSA_H

#include "harness/ops/families.h"
#include "harness/ops/numbers.h"

/* kinds.c */
extern const struct kind rsa_kinds[];
cb_key_material some_power_key(struct generator *g);

/* cases.c: these make the reader's case, under its key. A padded operation becomes a plain job on
 * the block. With a `hash` of 0 the message is that block, and with `is_digest` it is the digest.
 */
struct signed_message {
    cb_bytes message;
    uint32_t hash;
    bool is_digest;
};

/* Names the operation after the key. False if the case is skipped or malformed. */
bool rsa_begin(struct reader *r, uint32_t algorithm);
void rsa_sign(struct reader *r, struct signed_message signed_message, cb_bytes signature);
void rsa_verify(struct reader *r, struct signed_message signed_message, cb_bytes signature,
                bool is_bad);
void rsa_decrypt(struct reader *r, cb_bytes ciphertext, cb_bytes message, bool is_bad);

/* For a test that must fail. If the library will refuse its input, that is then expected. */
bool rsa_expect_refusal(struct reader *r);

/* By libcrypto. The power is as long as the modulus, which is not zero. */
cb_bytes bytes_power(struct arena *arena, cb_bytes base, cb_bytes exponent, cb_bytes modulus);

/* stanzas.c and rsa_labs.c */
enum rsa_use { RSA_SIGN, RSA_VERIFY, RSA_DECRYPT };
void read_modexp_stanza(struct reader *r, uint32_t algorithm);
void read_named_key(struct reader *r, uint32_t unused);
void read_evp_stanza(struct reader *r, uint32_t use);
void read_botan_stanza(struct reader *r, uint32_t hash);
bool read_rsa_labs(struct reader *r);

/* key_file.c: from PEM text or DER bytes. It fails for a key that is restricted to PSS, too. */
bool key_decode(cb_bytes encoded, struct arena *arena, cb_key_material *key);
cb_key_material key_generate(struct arena *arena, cb_op op);
extern const struct command_option rsa_run_options[];
bool rsa_read_run_options(struct command_job *job);

#endif
