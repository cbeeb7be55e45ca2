/* Steps are those of NIST SP 800-38D, section 7.1. */
#include "gcm.h"

#include <string.h>

#include "bytes.h"
#include "ghash.h"
#include "modes.h"

enum { COUNTER_BYTES = 4, USUAL_IV_BYTES = AES_BLOCK - COUNTER_BYTES };

typedef struct gcm_start {
    uint8_t h[AES_BLOCK];  /* the hash subkey */
    uint8_t j0[AES_BLOCK]; /* the pre-counter block */
} gcm_start;

static void hash_lengths(uint8_t y[AES_BLOCK], const uint8_t h[AES_BLOCK], uint64_t first_bytes,
                         uint64_t second_bytes) {
    uint8_t block[AES_BLOCK];
    store_big_endian(block, 8, first_bytes * 8);
    store_big_endian(block + 8, 8, second_bytes * 8);
    ghash_update(y, h, block, AES_BLOCK);
}

/* Steps 1 and 2 */
static gcm_start begin(const aes_key *key, const aead_message *message) {
    gcm_start start = {{0}, {0}};
    aes_encrypt(key, start.h, start.h);
    if (message->iv_len == USUAL_IV_BYTES) {
        memcpy(start.j0, message->iv, USUAL_IV_BYTES);
        start.j0[AES_BLOCK - 1] = 1;
    } else {
        ghash_update(start.j0, start.h, message->iv, message->iv_len);
        hash_lengths(start.j0, start.h, 0, message->iv_len);
    }
    return start;
}

/* Step 3 */
static void apply_keystream(const aes_key *key, const gcm_start *start,
                            const aead_message *message) {
    uint8_t counter[AES_BLOCK];
    memcpy(counter, start->j0, AES_BLOCK);
    ctr_increment(counter, COUNTER_BYTES);
    ctr_crypt(key, counter, COUNTER_BYTES, message->in, message->len, message->out);
}

/* Steps 4 to 6 */
static void compute_tag(const aes_key *key, const gcm_start *start, const aead_message *message,
                        const uint8_t *ciphertext, uint8_t tag[AES_BLOCK]) {
    uint8_t s[AES_BLOCK] = {0};
    ghash_update(s, start->h, message->aad, message->aad_len);
    ghash_update(s, start->h, ciphertext, message->len);
    hash_lengths(s, start->h, message->aad_len, message->len);
    ctr_crypt(key, start->j0, COUNTER_BYTES, s, AES_BLOCK, tag);
}

void gcm_encrypt(const aes_key *key, const aead_message *message, uint8_t tag[AES_BLOCK]) {
    const gcm_start start = begin(key, message);
    apply_keystream(key, &start, message);
    compute_tag(key, &start, message, message->out, tag);
}

/* The tag comes first, while the ciphertext is still there to be hashed. */
void gcm_decrypt(const aes_key *key, const aead_message *message, uint8_t tag[AES_BLOCK]) {
    const gcm_start start = begin(key, message);
    compute_tag(key, &start, message, message->in, tag);
    apply_keystream(key, &start, message);
}
