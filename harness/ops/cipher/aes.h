/* What the AEADs borrow from AES's other modes. A `mode` is an algorithm that encrypts. */
#ifndef HARNESS_OPS_CIPHER_AES_H
#define HARNESS_OPS_CIPHER_AES_H

#include "harness/ops/families.h"

#define AES_BLOCK 16

__extension__ typedef unsigned __int128 block;

/* Adds a message, and gives a counter whose low `bits` overflow somewhere within it. */
block add_counter_overflow(struct generator *g, unsigned bits);
cb_bytes block_bytes(struct generator *g, block value);

/* Kinds of batch in aead/chacha_kinds.c. */
void block_counter(struct generator *g);
void poly1305_edges(struct generator *g);

/* By libcrypto. The key has 16, 24 or 32 bytes, and `in` is whole blocks. */
cb_bytes aes_cbc(struct arena *arena, bool encrypt, cb_bytes key, const uint8_t *iv, cb_bytes in);

/* Reads the key, and names the operation after it. */
void aes_take_key(struct reader *r, uint32_t mode, bool decrypts);

/* Turns an encryption into the decryption that undoes it, which fails if the test must. */
void aes_turn_round(struct reader *r);

void aes_read_acvp(struct reader *r, uint32_t mode);

/* A stanza's two texts and its IV; and after any tag, its key and direction. */
void aes_begin_stanza(struct reader *r, uint32_t mode);
void aes_finish_stanza(struct reader *r, uint32_t mode);

/* For layouts whose files try such lengths on purpose. */
void skip_if_misfit(struct reader *r, size_t field);

#endif
