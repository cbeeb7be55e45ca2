/* The hashes, for the families that build on them. */
#ifndef HARNESS_OPS_HASH_HASHES_H
#define HARNESS_OPS_HASH_HASHES_H

#include "harness/ops/families.h"

/* Each with its HMAC, libcrypto's name, and the other name that files use. */
#define EACH_HASH(X)                                                                               \
    X(CB_SHA1, CB_HMAC_SHA1, "sha1", "sha160")                                                     \
    X(CB_SHA256, CB_HMAC_SHA256, "sha256", "sha2256")                                              \
    X(CB_SHA384, CB_HMAC_SHA384, "sha384", "sha2384")                                              \
    X(CB_SHA512, CB_HMAC_SHA512, "sha512", "sha2512")

#define ONE_MORE(...) +1 // NOLINT(bugprone-macro-parentheses)
enum { HASH_COUNT = 0 EACH_HASH(ONE_MORE) };

struct hash {
    uint32_t algorithm, hmac;
    const char *name, *other_name;
};

extern const struct hash hashes[]; /* up to one with no algorithm */

/* That is, or is under, this algorithm. */
const struct hash *hash_of(uint32_t algorithm);

/* The algorithm that a name such as "SHA2-256" means, or 0. */
uint32_t hash_named(const char *text);

/* By libcrypto, of `unit` repeated to `len` bytes. */
cb_bytes hash_digest(struct arena *arena, uint32_t algorithm, cb_bytes unit, uint64_t len);

/* By any hash that libcrypto knows, such as "SHA2-512/256"; otherwise it has no data. */
cb_bytes digest_named(struct arena *arena, const char *name, cb_bytes message);

/* These two serve the HMACs too. */
void hash_read_stanza(struct reader *r, uint32_t algorithm);
struct floor hash_floor(const json_t *instructions, cb_op op, uint64_t batch, double len);

#endif
