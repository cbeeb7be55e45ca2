/* NIST's ACVP. In a request every test gives exactly one case, which the response relies on. */
#include <string.h>
#include <strings.h>

#include "harness/formats/json_vectors.h"

static bool is_request(const struct json_reader *r) {
    return r->set->is_request;
}

static bool must_fail(const struct json_reader *r) {
    return !is_request(r) && json_is_false(json_field(r, "testPassed"));
}

static bool has_spare_bits(struct json_reader *r, const char *const *lengths, size_t count) {
    uint64_t all = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        json_field_count(r, lengths[i], &bits);
        all |= bits;
    }
    return all % 8 != 0;
}

/* Holds a value to the length in bits that is declared for it, if any. */
static bool read_sized(struct json_reader *r, const char *name, const char *length,
                       cb_bytes *bytes) {
    if (!json_field_hex(r, name, HEX_BYTES, bytes)) {
        return false;
    }
    uint64_t bits = 8 * bytes->len;
    json_field_count(r, length, &bits);
    if (bits == 0 && bytes->len == 1 && bytes->data[0] == 0) {
        bytes->len = 0;
    }
    return bits == 8 * bytes->len ? !r->failed
                                  : json_fail(r, "%s has %llu bits, but %s is %llu", name,
                                              8ULL * bytes->len, length, (unsigned long long)bits);
}

static bool read_answer(struct json_reader *r, const char *name, struct vector_case *c) {
    c->answer_name = name;
    if (is_request(r)) {
        c->out.len = cb_op_output_length(c->op, c->in.len);
        return true;
    }
    return c->status != CB_OK || json_field_hex(r, name, HEX_BYTES, &c->out);
}

/* Each checkpoint starts from the values in the file, and the first from the prompt's. */
static bool read_checkpoints(struct json_reader *r, struct vector_case c, const char *in,
                             const char *out) {
    c.procedure = PROCEDURE_MONTE_CARLO;
    if (is_request(r)) {
        return read_answer(r, out, &c) && json_add_case(r, c);
    }
    const json_t *checkpoints = json_field(r, "resultsArray");
    for (size_t i = 0; i < json_array_size(checkpoints); i++) {
        r->scopes[SCOPE_INNER] = json_array_get(checkpoints, i);
        c.continues = i > 0;
        c.name = arena_printf(&r->set->arena, ", checkpoint %zu", i);
        if (i > 0 && op_is_sha(c.op)) {
            c.in = c.out;
        } else if (i > 0 && !(json_field_secret(r, &c) && json_field_hex(r, in, HEX_BYTES, &c.in) &&
                              (c.iv.len == 0 || json_field_hex(r, "iv", HEX_BYTES, &c.iv)))) {
            return false;
        }
        if (!read_answer(r, out, &c) || !json_add_case(r, c)) {
            return false;
        }
    }
    return json_array_size(checkpoints) > 0 || json_fail(r, "the test has no resultsArray");
}

static bool read_iv(struct json_reader *r, struct vector_case *c, bool decrypt) {
    uint64_t bits = 128;
    if (!is_request(r) || decrypt || json_field(r, "iv")) {
        return read_sized(r, "iv", "ivLen", &c->iv);
    }
    cb_error error;
    return json_field_count(r, "ivLen", &bits) &&
           (vector_case_choose_iv(r->set, c, bits / 8, &error) ||
            json_fail(r, "%s", error.message));
}

static bool read_gcm(struct json_reader *r, struct vector_case c, bool decrypt, bool is_gmac) {
    uint64_t tag_bits = 128;
    c.status = decrypt && must_fail(r) ? CB_AUTH_FAILED : CB_OK;
    if (!json_field_count(r, "tagLen", &tag_bits) || !read_sized(r, "aad", "aadLen", &c.aad)) {
        return false;
    }
    c.tag.len = tag_bits / 8;
    return ((is_request(r) && !decrypt) || read_sized(r, "tag", "tagLen", &c.tag)) &&
           (is_gmac || (read_sized(r, decrypt ? "ct" : "pt", "payloadLen", &c.in) &&
                        read_answer(r, decrypt ? "pt" : "ct", &c))) &&
           json_add_case(r, c);
}

static bool read_aes(struct json_reader *r, uint32_t encrypting, uint32_t decrypting,
                     bool is_gmac) {
    static const char *const lengths[] = {"payloadLen", "ivLen", "aadLen", "tagLen"};
    const bool decrypt = json_field_is(r, "direction", "decrypt");
    if (!decrypt && !json_field_is(r, "direction", "encrypt")) {
        return json_fail(r, "the direction is neither encrypt nor decrypt");
    }
    struct vector_case c = {0};
    if (!json_field_secret(r, &c)) {
        return false;
    }
    const uint64_t key_len = c.key->secret.len;
    if (!is_aes_key(c.key->secret)) {
        return json_fail(r, "key has %llu bytes, not 16, 24 or 32", (unsigned long long)key_len);
    }
    c.op = CB_OP(decrypt ? decrypting : encrypting, 8 * key_len);
    const bool chained = json_field_is(r, "testType", "MCT") && encrypting <= CB_AES_CBC_ENC;
    const bool counts = json_field_is(r, "testType", "CTR") && encrypting == CB_AES_CTR;
    if (!chained && !counts && !json_field_is(r, "testType", "AFT")) {
        return json_fail(r, "testType cannot be \"%.40s\" here", json_field_text(r, "testType"));
    }
    if (counts && (!json_field(r, "iv") || json_is_false(json_field(r, "incremental")) ||
                   json_is_false(json_field(r, "incrementalCounter")))) {
        return json_skip(r, c.op, "a counter test that gives no IV, or counts down");
    }
    if (has_spare_bits(r, lengths, COUNT_OF(lengths))) {
        return json_skip(r, c.op, NOT_WHOLE_BYTES);
    }
    if (encrypting != CB_AES_ECB_ENC && !read_iv(r, &c, decrypt)) {
        return false;
    }
    if (op_is_gcm(c.op)) {
        return read_gcm(r, c, decrypt, is_gmac);
    }
    const char *in = decrypt ? "ct" : "pt", *out = decrypt ? "pt" : "ct";
    return read_sized(r, in, "payloadLen", &c.in) &&
           (chained ? read_checkpoints(r, c, in, out)
                    : read_answer(r, out, &c) && json_add_case(r, c));
}

static bool read_large(struct json_reader *r, struct vector_case c) {
    static const char *const lengths[] = {"contentLength", "fullLength"};
    uint64_t bits = 0;
    r->scopes[SCOPE_INNER] = json_field(r, "largeMsg");
    if (has_spare_bits(r, lengths, COUNT_OF(lengths))) {
        return json_skip(r, c.op, NOT_WHOLE_BYTES);
    }
    if (!json_field_count(r, "fullLength", &bits) ||
        !read_sized(r, "content", "contentLength", &c.in)) {
        return false;
    }
    if (bits / 8 > CB_MAX_MESSAGE_BYTES) {
        return json_skip(r, c.op, "a message past the limit of 1 GiB");
    }
    if (bits == 0 || c.in.len == 0 || !json_field_is(r, "expansionTechnique", "repeating")) {
        return json_fail(r, "largeMsg is not some content, repeating to a fullLength");
    }
    c.repeat_to = bits / 8;
    return read_answer(r, "md", &c) && json_add_case(r, c);
}

static bool read_sha(struct json_reader *r, uint32_t algorithm) {
    struct vector_case c = {.op = CB_OP(algorithm, 0)};
    if (json_field(r, "largeMsg")) {
        return read_large(r, c);
    }
    if (has_spare_bits(r, (const char *[]){"len"}, 1)) {
        return json_skip(r, c.op, NOT_WHOLE_BYTES);
    }
    if (!read_sized(r, "msg", "len", &c.in)) {
        return false;
    }
    if (!json_field_is(r, "testType", "MCT")) {
        return read_answer(r, "md", &c) && json_add_case(r, c);
    }
    c.chained_len = json_field_is(r, "mctVersion", "alternate") ? c.in.len : 0;
    return c.chained_len <= MAX_CHAINED_BYTES
               ? read_checkpoints(r, c, "msg", "md")
               : json_skip(r, c.op, "a Monte Carlo seed past the limit of 8 KiB");
}

static bool read_hmac(struct json_reader *r, uint32_t algorithm) {
    static const char *const lengths[] = {"keyLen", "msgLen", "macLen"};
    struct vector_case c = {.op = CB_OP(algorithm, 0)};
    if (has_spare_bits(r, lengths, COUNT_OF(lengths))) {
        return json_skip(r, c.op, NOT_WHOLE_BYTES);
    }
    uint64_t bits = 8 * cb_op_output_length(c.op, 0);
    c.answer_name = "mac";
    json_field_count(r, "macLen", &bits);
    c.out.len = bits / 8;
    return json_field_secret(r, &c) && read_sized(r, "msg", "msgLen", &c.in) &&
           (is_request(r) || read_sized(r, "mac", "macLen", &c.out)) && json_add_case(r, c);
}

/* 0, 1 and n - 1, of which n is odd. */
static bool is_own_power(cb_bytes number, cb_bytes n) {
    return significant_bits(number) <= 1 ||
           (number.len == n.len && memcmp(number.data, n.data, n.len - 1) == 0 &&
            number.data[n.len - 1] == n.data[n.len - 1] - 1);
}

static const char *const key_names[] = {"n", "e", "d", "p", "q", "dmp1", "dmq1", "iqmp"};

static bool read_rsa(struct json_reader *r, bool decrypts) {
    struct vector_case c = {.answer_name = decrypts ? "pt" : "signature"};
    if (!json_field(r, "n") && json_field(r, "resultsArray")) {
        return json_skip(r, 0, "a test that leaves the key to the implementation");
    }
    if (!json_field_private_key(r, key_names, &c) ||
        !json_field_hex(r, decrypts ? "ct" : "message", HEX_NUMBER, &c.in)) {
        return false;
    }
    if (c.skip) {
        return json_add_case(r, c);
    }
    struct arena *arena = &r->set->arena;
    c.in = number_widened(arena, c.in, c.key->n.len);
    /* SP 800-56B refuses these before any arithmetic. A backend must still get them right. */
    const bool refused_by_rule = decrypts && is_own_power(c.in, c.key->n);
    if (is_request(r)) {
        const bool too_long = c.in.len > c.key->n.len;
        c.status = refused_by_rule || too_long ? CB_OUT_OF_RANGE : CB_OK;
        c.out.len = c.key->n.len;
    } else if (must_fail(r)) {
        c.status = refused_by_rule ? CB_OK : CB_OUT_OF_RANGE;
        c.out = c.in;
    } else if (json_field_hex(r, c.answer_name, HEX_NUMBER, &c.out)) {
        c.out = number_widened(arena, c.out, c.key->n.len);
    }
    return !r->failed && json_add_case(r, c);
}

/* A sigGen prompt leaves the key to the implementation, and the response gives only its public
 * half. So checking either mode is verifying. */
static bool read_signature(struct json_reader *r, bool generates) {
    struct vector_case c = {.hash = json_field_is(r, "hashAlg", "SHA-1")      ? CB_SHA1
                                    : json_field_is(r, "hashAlg", "SHA2-256") ? CB_SHA256
                                                                              : 0};
    const char *scheme = json_field_text(r, "sigType"), *hash = json_field_text(r, "hashAlg");
    struct arena *arena = &r->set->arena;
    cb_bytes message;
    if (!*scheme || !*hash) {
        return json_fail(r, "the test has no %s", *scheme ? "hashAlg" : "sigType");
    }
    if (!json_field_is(r, "sigType", "pkcs1v1.5")) {
        return json_skip(r, 0, arena_printf(arena, "another algorithm: RSA %.40s", scheme));
    }
    if (!c.hash || json_field_is(r, "conformance", "SP800-106")) {
        return json_skip(r, 0,
                         arena_printf(arena, "another hash: %.40s", c.hash ? "SP 800-106" : hash));
    }
    if (!json_field_hex(r, "message", HEX_BYTES, &message)) {
        return false;
    }
    if (generates && is_request(r)) {
        uint64_t bits = 0;
        if (!json_field_count(r, "modulo", &bits) || bits < CB_MIN_RSA_BITS ||
            bits > CB_MAX_NUMBER_BITS || bits % 16) {
            return json_fail(r, "modulo is not a multiple of 16 from 512 to 8192");
        }
        c.op = CB_OP(CB_RSA_PRIVATE, bits);
        c.procedure = PROCEDURE_PKCS1_SIGN;
        c.key_is_ours = true;
        c.in = message;
        return read_answer(r, "signature", &c) && json_add_case(r, c);
    }
    if (!generates && !is_request(r) && !json_is_boolean(json_field(r, "testPassed"))) {
        return json_fail(r, "testPassed is neither true nor false");
    }
    if (!json_field_private_key(r, key_names, &c) ||
        !json_field_hex(r, "signature", HEX_NUMBER, &c.in)) {
        return false;
    }
    c.key = vector_set_key(r->set, (cb_key_material){.n = c.key->n, .e = c.key->e});
    vector_case_size_op(&c, CB_RSA_PUBLIC);
    c.procedure = PROCEDURE_PKCS1_VERIFY;
    c.in = number_widened(arena, c.in, c.key->n.len);
    c.out = message;
    c.status = must_fail(r) || (is_request(r) && c.in.len > c.key->n.len) ? CB_AUTH_FAILED : CB_OK;
    return json_add_case(r, c);
}

static bool read_test(struct json_reader *r) {
    static const struct {
        const char *name;
        uint32_t algorithm, decrypting;
    } known[] = {
        {"AES-ECB", CB_AES_ECB_ENC, CB_AES_ECB_DEC},
        {"AES-CBC", CB_AES_CBC_ENC, CB_AES_CBC_DEC},
        {"AES-CTR", CB_AES_CTR, CB_AES_CTR},
        {"AES-GCM", CB_AES_GCM_ENC, CB_AES_GCM_DEC},
        {"AES-GMAC", CB_AES_GCM_ENC, CB_AES_GCM_DEC},
        {"SHA-1", CB_SHA1, 0},
        {"SHA2-256", CB_SHA256, 0},
        {"HMAC-SHA-1", CB_HMAC_SHA1, 0},
        {"HMAC-SHA2-256", CB_HMAC_SHA256, 0},
    };
    const char *name = json_field_text(r, "algorithm");
    name += strncasecmp(name, "ACVP-", 5) == 0 ? 5 : 0;
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        const uint32_t algorithm = known[i].algorithm;
        if (strcasecmp(name, known[i].name) == 0) {
            return known[i].decrypting              ? read_aes(r, algorithm, known[i].decrypting,
                                                               strcasecmp(name, "AES-GMAC") == 0)
                   : op_is_sha(CB_OP(algorithm, 0)) ? read_sha(r, algorithm)
                                                    : read_hmac(r, algorithm);
        }
    }
    const bool decrypts = json_field_is(r, "mode", "decryptionPrimitive");
    if (strcasecmp(name, "RSA") == 0 &&
        (decrypts || json_field_is(r, "mode", "signaturePrimitive"))) {
        return read_rsa(r, decrypts);
    }
    const bool generates = json_field_is(r, "mode", "sigGen");
    if (strcasecmp(name, "RSA") == 0 && (generates || json_field_is(r, "mode", "sigVer"))) {
        return read_signature(r, generates);
    }
    return *name ? json_skip_algorithm(r) : json_fail(r, "the file names no algorithm");
}

bool acvp_read_test(struct json_reader *r) {
    if (r->expected && !r->scopes[SCOPE_EXPECTED]) {
        return json_skip(r, 0, "the expected results leave it out");
    }
    return read_test(r) && !r->failed;
}
