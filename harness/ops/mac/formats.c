#include <openssl/hmac.h>

#include "harness/ops/hash/hashes.h"

static void begin(struct reader *r, uint32_t algorithm) {
    r->c.op = CB_OP(algorithm, 0);
    r->c.is_truncated = true;
    r->key.secret = take_bytes(r, "key");
    r->c.job.fields[IN] = take_sized(r, "msg", "msgLen");
}

static void read_acvp(struct reader *r, uint32_t algorithm) {
    take_length(r, "keyLen", 0);
    r->c.job.fields[OUT].len =
        take_length(r, "macLen", cb_op_output_length(CB_OP(algorithm, 0), 0));
    begin(r, algorithm);
    take_answer(r, OUT, "mac", "macLen");
}

/* Any nonsense would differ from an invalid tag, so such a test asks for the one right value. */
static void read_wycheproof(struct reader *r, uint32_t algorithm) {
    cb_bytes *f = r->c.job.fields;
    begin(r, algorithm);
    const cb_bytes tag = f[OUT] = take_bytes(r, "tag");
    if (reader_says(r, "result", "valid")) {
        return;
    }
    uint8_t *right = arena_alloc(r->arena, EVP_MAX_MD_SIZE, 1);
    libcrypto_must(HMAC(EVP_get_digestbyname(hash_of(algorithm)->name), r->key.secret.data,
                        (int)r->key.secret.len, f[IN].data, f[IN].len, right, NULL) != NULL);
    f[OUT] = (cb_bytes){right, cb_op_output_length(r->c.op, 0)};
    if (r->must_fail && take_count(r, "tagSize", 8 * tag.len) == 8 * tag.len && tag.len > 0 &&
        tag.len <= f[OUT].len && memcmp(right, tag.data, tag.len) == 0) {
        reader_fail(r, r->line, "the result is invalid, but the tag is right");
    }
}

static void read_vec(struct reader *r, uint32_t is_truncated) {
    r->c.is_truncated = is_truncated;
}

#define IN_STANZAS(name) "hmac" name "|machmac" name "|machmacbyevppkey" name
#define LAYOUTS(algorithm, hmac, name, other)                                                      \
    {FORMAT_ACVP, "hmac" name "/*|hmac" other "/*", read_acvp, hmac},                              \
        {FORMAT_WYCHEPROOF, "hmac" name "/*", read_wycheproof, hmac},                              \
        {FORMAT_STANZAS, IN_STANZAS(name) "|" IN_STANZAS(other), hash_read_stanza, hmac},

static const struct layout layouts[] = {{FORMAT_VEC, "hmac-*", read_vec, true},
                                        EACH_HASH(LAYOUTS){0}};

FAMILY_FORMATS(mac, layouts, NULL, NULL);
