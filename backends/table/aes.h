/* AES by table lookup (Daemen and Rijmen, "AES Proposal: Rijndael", section 5.2). A round is 16
 * lookups in four 1 KiB tables, each of which joins SubBytes to one row's share of MixColumns. */
#ifndef TABLE_AES_H
#define TABLE_AES_H

#include <stddef.h>

#include "words.h"

/* One direction's tables, by row. The last round has no MixColumns. */
typedef struct aes_tables {
    uint32_t round[4][256];
    uint32_t last[4][256];
} aes_tables;

/* Four columns, each with row 0 in its low byte. */
typedef struct aes_block {
    uint32_t column[4];
} aes_block;

typedef struct aes_key {
    const aes_tables *tables;
    size_t rounds;
    aes_block round_key[15];
} aes_key;

void aes_build_tables(aes_tables *encryption, aes_tables *decryption);

/* The tables must outlive the key. */
void aes_expand_key(aes_key *key, const aes_tables *encryption, const uint8_t *secret, size_t len);

/* Turns an encryption key into one for the equivalent inverse cipher (FIPS 197, 5.3.5). */
void aes_invert_key(aes_key *key, const aes_tables *decryption);

/* `out` may equal `in`. Only the counter modes take a partial block. */
void aes_ecb_encrypt(const aes_key *key, const uint8_t *in, size_t len, uint8_t *out);
void aes_ecb_decrypt(const aes_key *key, const uint8_t *in, size_t len, uint8_t *out);
void aes_cbc_encrypt(const aes_key *key, const uint8_t iv[BLOCK], const uint8_t *in, size_t len,
                     uint8_t *out);
void aes_cbc_decrypt(const aes_key *key, const uint8_t iv[BLOCK], const uint8_t *in, size_t len,
                     uint8_t *out);

/* The last `counter_bytes` of `counter` count, and are left at the next unused value. */
void aes_ctr(const aes_key *key, uint8_t counter[BLOCK], size_t counter_bytes, const uint8_t *in,
             size_t len, uint8_t *out);

#endif
