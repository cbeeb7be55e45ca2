/* RSA and modexp in the test files of OpenSSL, BoringSSL and Botan. */
#include <strings.h>

#include "harness/ops/hash/hashes.h"
#include "harness/ops/rsa/rsa.h"

#define MAX_DECIMAL_DIGITS 5000
#define MAX_NAMED_KEYS 256

/* The reader's `memory` is a list of these, the newest first. */
struct named_key {
    const struct named_key *next;
    size_t count;
    const char *name;
    cb_key_material key;
};

/* Hex; or under a section, as Botan has it, decimal unless it starts with 0x. */
static cb_bytes take_stanza_number(struct reader *r, const char *names) {
    const struct value *value = reader_find(r, names);
    if (!value || !r->section || strncasecmp(value->text, "0x", 2) == 0) {
        return significant_bytes(take_number(r, names));
    }
    const char *digits = take_text(r, names);
    const size_t len = strlen(digits);
    if (len == 0 || len >= MAX_DECIMAL_DIGITS || strspn(digits, "0123456789") != len) {
        reader_fail(r, value->line, "%.40s: expected a decimal number, or hex after 0x",
                    value->name);
        digits = "0";
    }
    BIGNUM *number = NULL;
    libcrypto_must(BN_dec2bn(&number, digits) > 0);
    return bytes_of_number(r->arena, number);
}

void read_modexp_stanza(struct reader *r, uint32_t algorithm) {
    for (size_t i = 0; i < r->count; i++) {
        if (*r->values[i].text == '-') {
            reader_skip(r, "a negative number");
        }
    }
    const cb_bytes n = r->key.n = take_stanza_number(r, "M|Modulus");
    r->key.d = take_stanza_number(r, "E|Exponent");
    r->values[0].used &= r->section != NULL; /* "ModExp" also gives the result */
    const cb_bytes base = r->c.job.fields[IN] = take_stanza_number(r, "A|Base");
    r->c.job.fields[OUT] = widened(r->arena, take_stanza_number(r, "ModExp|Output"), n.len);
    if (n.len == 0 || n.len > CB_MAX_NUMBER_BYTES || r->key.d.len > CB_MAX_NUMBER_BYTES ||
        base.len > CB_MAX_NUMBER_BYTES) {
        reader_skip(r, NEVER_REACHES);
    } else {
        r->c.op = CB_OP(algorithm, significant_bits(n));
    }
}

/* Any key that is not plain RSA is left out, and so the tests that name it are skipped. */
void read_named_key(struct reader *r, uint32_t unused) {
    (void)unused;
    if (r->section || reader_find(r, "Output|MAC|HASH")) {
        reader_skip(r, BY_ITS_FIELDS);
        return;
    }
    const char *pem = take_text(r, "PEM");
    const cb_bytes encoded = *pem ? (cb_bytes){(const uint8_t *)pem, strlen(pem)}
                             : reader_find(r, "Input|PKCS8|SPKI")
                                 ? take_bytes(r, "Input|PKCS8|SPKI")
                                 : (cb_bytes){0};
    const struct named_key *last = r->memory;
    struct named_key named = {last, last ? last->count + 1 : 1, .name = r->values[0].text};
    if (named.count <= MAX_NAMED_KEYS && encoded.len && key_decode(encoded, r->arena, &named.key)) {
        r->memory = arena_copy(r->arena, &named, sizeof named);
    }
}

/* `number` is the signature or the ciphertext. */
static void finish(struct reader *r, enum rsa_use use, bool padded, struct signed_message s,
                   cb_bytes number) {
    cb_bytes *f = r->c.job.fields;
    if (use == RSA_SIGN) {
        rsa_sign(r, s, number);
    } else if (use == RSA_VERIFY) {
        rsa_verify(r, s, number, padded && take_failure(r));
    } else {
        rsa_decrypt(r, number, padded ? s.message : widened(r->arena, s.message, r->key.n.len),
                    false);
        r->c.decode = padded ? r->c.decode : NULL;
    }
    /* OpenSSL answers bad padding with a made-up message, which no backend could give. So where
     * libcrypto finds the padding bad, the case asks for the bare block. */
    if (r->c.decode && reader_is_fine(r) && number.len == r->key.n.len && r->key.d.len > 0 &&
        r->key.d.len <= number.len) {
        const cb_bytes block = bytes_power(r->arena, number, r->key.d, r->key.n);
        uint64_t len;
        if (cb_pkcs1_unpad(block.data, block.len, arena_alloc(r->arena, block.len, 1), &len)) {
            r->c.decode = NULL;
            f[OUT] = block;
        }
    }
}

/* "Sign = KEY" takes a digest. "SignMessage = KEY" and "DigestSign = HASH" take the message. */
void read_evp_stanza(struct reader *r, uint32_t use) {
    const struct value verb = r->values[0];
    const bool names_hash = name_matches("*Digest*", verb.name);
    const char *hash = names_hash ? verb.text : take_text(r, "Digest");
    const char *key_name = names_hash ? take_text(r, "Key") : verb.text;
    const char *padding = take_text(r, "RSAPadding");
    bool has_other_control = false;
    for (const struct value *control; (control = take_value(r, "Ctrl"));) {
        const char *value = strchrnul(control->text, ':');
        hash = name_matches("digest:*", control->text) ? value + 1 : hash;
        padding = name_matches("rsa_padding_mode:*", control->text) ? value + 1 : padding;
        has_other_control |= !name_matches("digest:*|rsa_padding_mode:*", control->text);
    }
    const struct named_key *named = r->memory;
    while (named && strcmp(named->name, key_name) != 0) {
        named = named->next;
    }
    const bool padded = !*padding || name_matches("pkcs1", padding), signs = use != RSA_DECRYPT;
    const bool is_digest = !names_hash && !name_matches("*Message", verb.name);
    const char *skip = !named                                      ? "another kind of key"
                       : !padded && !name_matches("none", padding) ? "another padding"
                       : signs && padded && !hash_named(hash)      ? "another hash"
                       : has_other_control              ? "an option that is out of scope: Ctrl"
                       : signs && !padded && !is_digest ? NEVER_REACHES
                                                        : NULL;
    if (skip) {
        reader_skip(r, "%s", skip);
        return;
    }
    const cb_bytes in = take_joined(r, STANZA_INPUT, true), out = take_bytes(r, STANZA_OUTPUT);
    r->key = named->key;
    finish(r, use, padded,
           (struct signed_message){signs ? in : out, padded ? hash_named(hash) : 0, is_digest},
           signs ? out : in);
}

static cb_bytes product(struct arena *arena, cb_bytes a, cb_bytes b) {
    BN_CTX *scratch = BN_CTX_new();
    BIGNUM *n = BN_bin2bn(a.data, (int)a.len, NULL), *factor = BN_bin2bn(b.data, (int)b.len, NULL);
    libcrypto_must(scratch && n && factor && BN_mul(n, n, factor, scratch));
    BN_free(factor);
    BN_CTX_free(scratch);
    return bytes_of_number(arena, n);
}

void read_botan_stanza(struct reader *r, uint32_t hash) {
    const bool decrypts = reader_find(r, "Ciphertext"), is_private = reader_find(r, "P");
    const bool padded = !name_matches("raw", r->algorithm);
    cb_key_material *key = &r->key;
    if (!reader_find(r, "E") || (padded && !decrypts && !hash)) {
        reader_skip(r, BY_ITS_FIELDS);
        return;
    }
    key->e = take_stanza_number(r, "E");
    if (is_private) {
        key->p = take_stanza_number(r, "P");
        key->q = take_stanza_number(r, "Q");
    }
    key->n = is_private && key->p.len + key->q.len <= 2 * (size_t)CB_MAX_NUMBER_BYTES
                 ? product(r->arena, key->p, key->q)
                 : take_stanza_number(r, "N");
    r->must_fail = reader_find(r, "InvalidSignature");
    take_value(r, "Nonce");
    const struct signed_message s = {take_bytes(r, "Msg"), hash, false};
    const cb_bytes number = take_bytes(r, "Signature|InvalidSignature|Ciphertext");
    finish(r,
           decrypts     ? RSA_DECRYPT
           : is_private ? RSA_SIGN
                        : RSA_VERIFY,
           padded, s, r->must_fail ? number : widened(r->arena, number, key->n.len));
}
