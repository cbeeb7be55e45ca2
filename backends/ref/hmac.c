/* RFC 2104, section 2: H(K xor opad, H(K xor ipad, text)). */
#include "hmac.h"

#include <string.h>

enum { INNER_PAD = 0x36, OUTER_PAD = 0x5c };

/* K is the secret, or its hash if it is longer than a block, followed by zeros. */
void hmac_set_key(hmac_key *key, const sha_algorithm *algorithm, const uint8_t *secret,
                  size_t secret_len) {
    key->algorithm = algorithm;
    memset(key->block, 0, SHA_BLOCK);
    if (secret_len > SHA_BLOCK) {
        sha_digest(algorithm, secret, secret_len, key->block);
    } else if (secret_len > 0) {
        memcpy(key->block, secret, secret_len);
    }
}

/* H(K xor pad, text) */
static void keyed_hash(const hmac_key *key, uint8_t pad, const uint8_t *text, size_t len,
                       uint8_t *digest) {
    uint8_t padded[SHA_BLOCK];
    for (size_t i = 0; i < SHA_BLOCK; i++) {
        padded[i] = key->block[i] ^ pad;
    }
    sha_state state;
    sha_begin(&state, key->algorithm);
    sha_update(&state, padded, SHA_BLOCK);
    sha_update(&state, text, len);
    sha_finish(&state, digest);
}

void hmac(const hmac_key *key, const uint8_t *text, size_t len, uint8_t *mac) {
    uint8_t inner[SHA_MAX_DIGEST];
    keyed_hash(key, INNER_PAD, text, len, inner);
    keyed_hash(key, OUTER_PAD, inner, key->algorithm->digest_len, mac);
}
