/* RSA and modexp in the files of NIST and Wycheproof, and in ours. */
#include "harness/formats/syntax.h"
#include "harness/ops/hash/hashes.h"
#include "harness/ops/rsa/rsa.h"

static uint32_t take_hash(struct reader *r, const char *name) {
    const char *text = take_text(r, name);
    if (!*text) {
        reader_fail(r, r->line, "the case has no %s", name);
    } else if (!hash_named(text)) {
        struct subject named = {0};
        r->catalogue->learn(&named, text);
        reader_skip(r, "%s", named.other_hash ? named.other_hash : "another hash");
    }
    return hash_named(text);
}

static bool has_private_key(const struct reader *r) {
    return r->key.d.len > 0 || (r->key.p.len > 0 && r->key.q.len > 0);
}

static cb_bytes take_residue(struct reader *r, const char *name) {
    return widened(r->arena, take_block(r, name, r->key.n.len), r->key.n.len);
}

/* ---- CAVP */

static void read_cavp_signature(struct reader *r, uint32_t unused) {
    (void)unused;
    const bool asks = r->set->is_request, asks_to_sign = asks && !reader_find(r, "S");
    if (asks_to_sign && !has_private_key(r)) {
        reader_skip(r, NO_KEY_GIVEN);
        return;
    }
    struct signed_message s = {.message = take_number(r, "Msg")};
    const struct value *text = reader_find(r, "Msg"), *e = reader_find(r, "e");
    /* NIST's SigVer15_186-3.rsp drops the leading zero digit of some messages. */
    if (reader_is_fine(r) &&
        !hex_decode(r->arena, text->text, strlen(text->text), HEX_BYTES, &s.message, NULL)) {
        reader_note(r, text->line, "Msg has an odd number of digits; a 0 goes first");
        r->c.in_doubt = !asks;
    }
    const cb_bytes signature = asks_to_sign ? (cb_bytes){0} : take_residue(r, "S");
    /* SigVer gives every case its own e, and must then give a verdict. */
    const bool has_verdict =
        reader_find(r, "Result") || (e && e->line > reader_find(r, "SHAAlg")->line);
    const bool is_bad = has_verdict && take_verdict(r);
    s.hash = take_hash(r, "SHAAlg");
    if (asks_to_sign) {
        rsa_sign(r, s, signature);
        take_answer(r, OUT, "S", "");
        return;
    }
    rsa_verify(r, s, signature, is_bad);
    if (!asks && has_private_key(r) && !reader_find(r, "Result")) {
        reader_add(r);
        rsa_sign(r, s, signature);
    }
}

/* RSASP1 takes EM to S, and RSADP c to k. Without the private key, only the way back is open. */
static void read_cavp_primitive(struct reader *r, uint32_t decrypts) {
    const char *output = decrypts ? "k" : "S";
    cb_bytes *f = r->c.job.fields;
    if (r->set->is_request && !has_private_key(r)) {
        reader_skip(r, NO_KEY_GIVEN);
        return;
    }
    rsa_begin(r, has_private_key(r) ? CB_RSA_PRIVATE : CB_RSA_PUBLIC);
    f[IN] = take_residue(r, decrypts ? "c" : "EM");
    if (r->set->is_request) {
        r->question.accepted = decrypts ? "Result = Pass" : NULL;
        r->question.refused = decrypts ? "Result = Fail" : "S = FAIL";
        take_answer(r, OUT, output, "");
    } else if ((reader_find(r, "Result") && take_verdict(r)) || reader_says(r, output, "FAIL*")) {
        r->c.status = CB_OUT_OF_RANGE;
    } else if (has_private_key(r)) {
        f[OUT] = take_residue(r, output);
    } else {
        f[OUT] = f[IN];
        f[IN] = take_residue(r, output);
    }
    if (reader_is_fine(r) && (r->set->is_request || r->c.status)) {
        rsa_expect_refusal(r);
    }
}

/* ---- JSON */

static void take_json_key(struct reader *r) {
    static const char *const names[CB_KEY_PARTS] = {
        "",         "n|modulus",      "e|publicExponent", "d|privateExponent", "p|prime1",
        "q|prime2", "dmp1|exponent1", "dmq1|exponent2",   "iqmp|coefficient"};
    json_enter(r, "privateKey", 0);
    for (size_t part = KEY_N; part < CB_KEY_PARTS; part++) {
        if (part == KEY_N || reader_find(r, names[part])) {
            *key_part(&r->key, part) = take_number(r, names[part]);
        }
    }
    r->key.n = significant_bytes(r->key.n);
}

/* 0, 1 and n - 1, of which n is odd. */
static bool is_own_power(cb_bytes number, cb_bytes n) {
    return significant_bits(number) <= 1 ||
           (number.len == n.len && memcmp(number.data, n.data, n.len - 1) == 0 &&
            number.data[n.len - 1] == n.data[n.len - 1] - 1);
}

static void read_acvp_primitive(struct reader *r, uint32_t decrypts) {
    const char *output = decrypts ? "pt" : "signature";
    cb_bytes *f = r->c.job.fields;
    if (!reader_find(r, "n") && reader_find(r, "resultsArray")) {
        reader_skip(r, NO_KEY_GIVEN);
        return;
    }
    take_json_key(r);
    f[IN] = take_residue(r, decrypts ? "ct" : "message");
    if (!rsa_begin(r, CB_RSA_PRIVATE)) {
        return;
    }
    /* SP 800-56B refuses these before any arithmetic. A backend must still get them right. */
    const bool refused_by_rule = decrypts && is_own_power(f[IN], r->key.n);
    if (r->set->is_request) {
        r->question =
            (struct question){.accepted = "", .group_repeats = decrypts ? "modulo" : NULL};
        take_answer(r, OUT, output, "");
        r->c.status = refused_by_rule ? CB_OUT_OF_RANGE : CB_OK;
        rsa_expect_refusal(r);
    } else if (take_failure(r)) {
        f[OUT] = f[IN];
        r->c.status = refused_by_rule ? CB_OK : CB_OUT_OF_RANGE;
        rsa_expect_refusal(r);
    } else {
        f[OUT] = take_residue(r, output);
    }
}

static void write_key(value_writer *write, void *destination, const cb_key_material *key,
                      struct arena *arena) {
    (void)arena;
    write(destination, "n", key->n);
    write(destination, "e", key->e);
}

/* A sigGen prompt leaves the key to the implementation, and the response gives only its public
 * half. So checking either mode is verifying. */
static void read_acvp_signature(struct reader *r, uint32_t generates) {
    if (!reader_find(r, "sigType")) {
        reader_fail(r, r->line, "the case has no sigType");
    } else if (!reader_says(r, "sigType", "pkcs1v1.5")) {
        reader_skip(r, "another algorithm: RSA %.40s", take_text(r, "sigType"));
    } else if (reader_says(r, "conformance", "SP800-106")) {
        reader_skip(r, "another hash: SP 800-106");
    }
    const uint32_t hash = take_hash(r, "hashAlg");
    if (!reader_is_fine(r)) {
        return;
    }
    const struct signed_message s = {take_bytes(r, "message"), hash, false};
    if (!generates || !r->set->is_request) {
        take_json_key(r);
        rsa_verify(r, s, take_residue(r, "signature"),
                   generates ? take_failure(r) : take_verdict(r));
        return;
    }
    const uint64_t bits = take_count(r, "modulo", 0);
    if (bits < CB_MIN_RSA_BITS || bits > CB_MAX_NUMBER_BITS || bits % 16) {
        reader_fail(r, r->line, "modulo is not a multiple of 16 from 512 to 8192");
        return;
    }
    r->c.op = CB_OP(CB_RSA_PRIVATE, bits);
    r->question.make_key = key_generate;
    r->question.write_key = write_key;
    rsa_sign(r, s, (cb_bytes){0});
    take_answer(r, OUT, "signature", "");
}

static void read_wycheproof(struct reader *r, uint32_t signs) {
    take_json_key(r);
    const cb_bytes message = take_bytes(r, "msg"), number = take_bytes(r, signs ? "sig" : "ct");
    if (signs) {
        const struct signed_message s = {message, take_hash(r, "sha"), false};
        if (r->must_fail) {
            reader_skip(r, "an invalid request to sign");
        }
        rsa_sign(r, s, number);
    } else {
        rsa_decrypt(r, number, message,
                    r->must_fail || (r->c.may_be_refused && number.len != r->key.n.len));
    }
}

/* ---- .vec */

static void read_vec(struct reader *r, uint32_t algorithm) {
    const cb_bytes in = r->c.job.fields[IN], out = r->c.job.fields[OUT];
    const struct value *scheme = reader_find(r, "Scheme"), *e = reader_find(r, "E");
    const uint32_t hash =
        scheme && name_matches("pkcs1-*", scheme->text) ? hash_named(scheme->text + 6) : 0;
    if (significant_bits(r->key.n) != CB_OP_BITS(r->c.op)) {
        reader_fail(r, r->line,
                    r->key.n.data ? "the modulus has %u bits, not %u" : "the case has no key",
                    (unsigned)significant_bits(r->key.n), (unsigned)CB_OP_BITS(r->c.op));
    } else if (algorithm == CB_MODEXP && r->key.e.data && !r->key.d.data) {
        reader_fail(r, r->line, "modexp takes its exponent as D, not E");
    } else if (algorithm == CB_MODEXP && e && !reader_find(r, "D")) {
        reader_note(r, e->line, "modexp takes its exponent as D, not E");
        r->c.in_doubt = true;
    }
    if (algorithm == CB_MODEXP || !rsa_begin(r, algorithm)) {
        return;
    }
    if (take_word(r, "Fails", "range")) {
        r->c.status = CB_OUT_OF_RANGE;
        rsa_expect_refusal(r);
    }
    if (hash && take_value(r, "Scheme") && algorithm == CB_RSA_PRIVATE) {
        rsa_sign(r, (struct signed_message){in, hash, false}, out);
    } else if (hash) {
        rsa_verify(
            r, (struct signed_message){take_bytes(r, "Out").len ? out : (cb_bytes){0}, hash, false},
            in, take_word(r, "Fails", "authentication"));
    } else if (algorithm == CB_RSA_PRIVATE && take_word(r, "Scheme", "pkcs1-decrypt")) {
        rsa_decrypt(r, in, out, take_word(r, "Fails", "padding"));
    }
}

#define BOTAN(hash) "emsa3" hash "|emsapkcs1" hash "|pkcs1v15" hash
#define BOTAN_LAYOUT(algorithm, hmac, name, other)                                                 \
    {FORMAT_STANZAS, BOTAN(name) "|" BOTAN(other), read_botan_stanza, algorithm},

static const struct layout layouts[] = {
    {FORMAT_VEC, "rsa-*-private", read_vec, CB_RSA_PRIVATE},
    {FORMAT_VEC, "rsa-*-public", read_vec, CB_RSA_PUBLIC},
    {FORMAT_VEC, "modexp-*", read_vec, CB_MODEXP},
    {FORMAT_CAVP, "SHAAlg", read_cavp_signature, 0},
    {FORMAT_CAVP, "EM", read_cavp_primitive, false},
    {FORMAT_CAVP, "c", read_cavp_primitive, true},
    {FORMAT_ACVP, "rsa/signatureprimitive", read_acvp_primitive, false},
    {FORMAT_ACVP, "rsa/decryptionprimitive", read_acvp_primitive, true},
    {FORMAT_ACVP, "rsa/sigver", read_acvp_signature, false},
    {FORMAT_ACVP, "rsa/siggen", read_acvp_signature, true},
    {FORMAT_WYCHEPROOF, "rsaespkcs1v15/*", read_wycheproof, false},
    {FORMAT_WYCHEPROOF, "rsassapkcs1v15/rsassapkcs1generate", read_wycheproof, true},
    {FORMAT_STANZAS, "modexp", read_modexp_stanza, CB_MODEXP},
    {FORMAT_STANZAS, "P*Key|Key", read_named_key, 0},
    {FORMAT_STANZAS, "sign|signmessage|digestsign|oneshotdigestsign", read_evp_stanza, RSA_SIGN},
    {FORMAT_STANZAS, "verify|verifymessage|digestverify|oneshotdigestverify", read_evp_stanza,
     RSA_VERIFY},
    {FORMAT_STANZAS, "decrypt", read_evp_stanza, RSA_DECRYPT},
    {FORMAT_STANZAS, "raw|emepkcs1v15|pkcs1v15", read_botan_stanza, 0},
    EACH_HASH(BOTAN_LAYOUT){0},
};

FAMILY_FORMATS(rsa, layouts, rsa_run_options, rsa_read_run_options);
