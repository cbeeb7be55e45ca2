/* Wycheproof-style JSON. Any nonsense would reject an invalid MAC or bad padding, so for those the
 * backend is asked for the one right value, which libcrypto supplies. */
#include <string.h>

#include "harness/formats/json_vectors.h"
#include "harness/formats/libcrypto.h"
#include "harness/formats/vector_subject.h"

static bool is_invalid(const struct json_reader *r) {
    return json_field_is(r, "result", "invalid");
}

static bool hex(struct json_reader *r, const char *name, cb_bytes *bytes) {
    return json_field_hex(r, name, HEX_BYTES, bytes);
}

static bool starts(cb_bytes whole, cb_bytes start) {
    return start.len <= whole.len && memcmp(whole.data, start.data, start.len) == 0;
}

/* Adds the decryption, and for a valid test the encryption too. */
static bool add_both_ways(struct json_reader *r, struct vector_case c, uint32_t encrypting) {
    if (!json_add_case(r, c)) {
        return false;
    }
    const cb_bytes ciphertext = c.in;
    c.op = CB_OP(encrypting, CB_OP_BITS(c.op));
    c.in = c.out;
    c.out = ciphertext;
    return !json_field_is(r, "result", "valid") || json_add_case(r, c);
}

static bool read_gcm(struct json_reader *r, bool is_gmac) {
    struct vector_case c = {.status = is_invalid(r) ? CB_AUTH_FAILED : CB_OK,
                            .may_be_refused = json_field_is(r, "result", "acceptable")};
    if (!json_field_secret(r, &c) || !hex(r, "iv", &c.iv) || !hex(r, "tag", &c.tag) ||
        !hex(r, is_gmac ? "msg" : "aad", &c.aad) ||
        !(is_gmac || (hex(r, "ct", &c.in) && hex(r, "msg", &c.out)))) {
        return false;
    }
    if (!is_aes_key(c.key->secret)) {
        return json_skip(r, 0, NEVER_REACHES);
    }
    c.op = CB_OP(CB_AES_GCM_DEC, 8 * c.key->secret.len);
    return c.iv.len == 0 || c.tag.len < 4 || c.tag.len > 16 ? json_skip(r, c.op, NEVER_REACHES)
                                                            : add_both_ways(r, c, CB_AES_GCM_ENC);
}

static bool read_cbc(struct json_reader *r) {
    struct vector_case c = {0};
    cb_bytes message;
    if (!json_field_secret(r, &c) || !hex(r, "iv", &c.iv) || !hex(r, "ct", &c.in) ||
        !hex(r, "msg", &message)) {
        return false;
    }
    const bool is_valid = json_field_is(r, "result", "valid");
    if (!is_aes_key(c.key->secret) || c.iv.len != 16 ||
        (!is_valid && (c.in.len == 0 || c.in.len % 16))) {
        return json_skip(r, 0, NEVER_REACHES);
    }
    c.op = CB_OP(CB_AES_CBC_DEC, 8 * c.key->secret.len);
    c.out = bytes_padded(&r->set->arena, message);
    if (!is_valid) {
        const cb_bytes raw =
            libcrypto_aes_cbc(&r->set->arena, false, c.key->secret, c.iv.data, c.in);
        if (is_invalid(r) && raw.len == c.out.len && starts(raw, c.out)) {
            return json_fail(r, "the result is invalid, but ct is the encryption of msg");
        }
        c.out = raw;
    }
    return add_both_ways(r, c, CB_AES_CBC_ENC);
}

static bool read_hmac(struct json_reader *r, uint32_t algorithm) {
    struct vector_case c = {.op = CB_OP(algorithm, 0)};
    if (!json_field_secret(r, &c) || !hex(r, "msg", &c.in) || !hex(r, "tag", &c.out)) {
        return false;
    }
    if (!json_field_is(r, "result", "valid")) {
        const cb_bytes right = libcrypto_hmac(&r->set->arena, c.op, c.key->secret, c.in);
        uint64_t bits = 8 * c.out.len;
        json_field_count(r, "tagSize", &bits);
        if (is_invalid(r) && bits == 8 * c.out.len && bits > 0 && starts(right, c.out)) {
            return json_fail(r, "the result is invalid, but the tag is right");
        }
        c.out = right;
    }
    return json_add_case(r, c);
}

static bool read_rsa(struct json_reader *r, bool signs) {
    static const char *const names[] = {"modulus",   "publicExponent", "privateExponent",
                                        "prime1",    "prime2",         "exponent1",
                                        "exponent2", "coefficient"};
    struct vector_case c = {.procedure = signs ? PROCEDURE_PKCS1_SIGN : PROCEDURE_PKCS1_DECRYPT};
    r->scopes[SCOPE_INNER] = json_field(r, "privateKey");
    if (!json_field_private_key(r, names, &c) || !hex(r, signs ? "msg" : "ct", &c.in) ||
        !hex(r, signs ? "sig" : "msg", &c.out)) {
        return false;
    }
    struct subject named = {0};
    subject_learn_from_words(&named, json_field_text(r, "sha"));
    c.hash = named.hash;
    if (signs && !c.hash) {
        c.skip = named.other_hash ? named.other_hash : "another hash";
    } else if (signs && is_invalid(r)) {
        c.skip = "an invalid request to sign";
    } else if (!signs && (is_invalid(r) ||
                          (c.in.len != c.key->n.len && json_field_is(r, "result", "acceptable")))) {
        c.status = CB_BAD_PADDING;
    }
    c.may_be_refused = !signs && json_field_is(r, "result", "acceptable");
    return json_add_case(r, c);
}

bool wycheproof_read_test(struct json_reader *r) {
    if (!is_invalid(r) && !json_field_is(r, "result", "valid") &&
        !json_field_is(r, "result", "acceptable")) {
        return json_fail(r, "the result is not valid, invalid or acceptable");
    }
    const bool is_gmac = json_field_is(r, "algorithm", "AES-GMAC");
    const bool is_sha1 = json_field_is(r, "algorithm", "HMACSHA1");
    const bool signs = json_field_is(r, "algorithm", "RSASSA-PKCS1-v1_5") &&
                       json_field_is(r, "type", "RsassaPkcs1Generate");
    if (is_gmac || json_field_is(r, "algorithm", "AES-GCM")) {
        return read_gcm(r, is_gmac);
    }
    if (json_field_is(r, "algorithm", "AES-CBC-PKCS5")) {
        return read_cbc(r);
    }
    if (is_sha1 || json_field_is(r, "algorithm", "HMACSHA256")) {
        return read_hmac(r, is_sha1 ? CB_HMAC_SHA1 : CB_HMAC_SHA256) && !r->failed;
    }
    if (signs || json_field_is(r, "algorithm", "RSAES-PKCS1-v1_5")) {
        return read_rsa(r, signs);
    }
    return json_skip_algorithm(r);
}
