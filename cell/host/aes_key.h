/* An AES or GHASH key, in the form that the SPU program fetches. */
#ifndef CELL_HOST_AES_KEY_H
#define CELL_HOST_AES_KEY_H

#include "cell/host/programs.h"

#include <stdbool.h>
#include <stdint.h>

struct cell_aes_key {
    uint8_t round_keys[CELL_AES_KEY_TABLES][16];
    uint8_t ghash_tables[CELL_AES_KEY_QUADS - CELL_AES_KEY_TABLES][16];
};

static inline unsigned cell_aes_rounds(size_t key_len) {
    return (unsigned)key_len / 4 + 6;
}

/* For decryption, the keys of FIPS 197's equivalent inverse cipher, in the order of use. */
void cell_expand_aes_key(struct cell_aes_key *key, const uint8_t *secret, size_t len,
                         bool decrypting);
void cell_make_ghash_tables(struct cell_aes_key *key, const uint8_t h[16]);

#endif
