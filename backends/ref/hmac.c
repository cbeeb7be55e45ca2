/* RFC 2104, section 2: H(K xor opad, H(K xor ipad, text)). */
#include "hmac.h"

#include <string.h>

enum { INNER_PAD = 0x36, OUTER_PAD = 0x5c };

/* K is the secret, or its hash if it is longer than a block, followed by zeros. */
void hmac_set_key(hmac_key *key, const sha_algorithm *algorithm, const uint8_t *secret,
                  size_t secret_len) {
    key->algorithm = algorithm;
    memset(key->block, 0, sizeof key->block);
    if (secret_len > algorithm->block_len) {
        sha_digest(algorithm, secret, secret_len, key->block);
    } else if (secret_len > 0) {
        memcpy(key->block, secret, secret_len);
    }
}

/* H(K xor pad, text) */
static void keyed_hash(const hmac_key *key, uint8_t pad, const uint8_t *text, size_t len,
                       uint8_t *digest) {
    const size_t block_len = key->algorithm->block_len;
    uint8_t padded[SHA_MAX_BLOCK];
    for (size_t i = 0; i < block_len; i++) {
        padded[i] = key->block[i] ^ pad;
    }
    sha_state state;
    sha_begin(&state, key->algorithm);
    sha_update(&state, padded, block_len);
    sha_update(&state, text, len);
    sha_finish(&state, digest);
}

void hmac(const hmac_key *key, const uint8_t *text, size_t len, uint8_t *mac) {
    uint8_t inner[SHA_MAX_DIGEST];
    keyed_hash(key, INNER_PAD, text, len, inner);
    keyed_hash(key, OUTER_PAD, inner, key->algorithm->digest_len, mac);
}
