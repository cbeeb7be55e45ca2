/* The cases in the test files of OpenSSL, BoringSSL and Botan. A stanza's first field, or Botan's
 * section, names the algorithm. A field that its reader leaves unused might change the answer, so
 * it costs the case. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "harness/formats/key_file.h"
#include "harness/formats/libcrypto.h"
#include "harness/formats/stanzas.h"
#include "harness/formats/vector_readers.h"

#define INPUT "Input|In"
#define OUTPUT "Output|Out"
#define CONDITIONS "Availablein|FIPSversion|Securitycheck|Unapproved"
#define NO_BEARING CONDITIONS "|NextIV|SetTagLate|BlockSize|OutputSize|Reason|NO_SEAL|NoReinit"
#define OUT_OF_SCOPE                                                                               \
    "Seek|Seed|KeyBits|Padding|TLS*|CtrlInit|CtrlMGF*|Check*|DerivePeer|TAG_LEN|Iterations"
#define MAX_NAMED_KEYS 256

struct reading {
    struct stanza stanza;
    struct arena *arena;
    const cb_op *ops;
    size_t op_count;
    struct named_key {
        const char *name;
        const cb_key_material *key;
    } keys[MAX_NAMED_KEYS];
    size_t key_count;

    char algorithm[64]; /* of the stanza: its letters and digits */
    const char *head;   /* the value of its first field */
    bool must_fail;     /* as a bad tag or signature does */
    struct vector_case c;
};

static void append_name(char name[64], const char *text) {
    size_t len = strlen(name);
    for (; *text && len < 63; text++) {
        name[len] = *text;
        len += isalnum((unsigned char)*text) != 0;
    }
    name[len] = '\0';
}

static uint32_t hash_named(const char *text) {
    char name[64] = "";
    append_name(name, text);
    return name_matches("sha1|sha160", name)      ? CB_SHA1
           : name_matches("sha256|sha2256", name) ? CB_SHA256
                                                  : 0;
}

static void skip(struct reading *r, const char *kind, const char *name) {
    r->c.skip = r->c.skip ? r->c.skip : arena_printf(r->arena, "%s%.40s", kind, name);
}

/* OpenSSL gives a value in parts by repeating its field. */
static cb_bytes joined(struct reading *r, const char *names, bool needed) {
    cb_bytes parts[MAX_STANZA_FIELDS];
    size_t count = 0, len = 0;
    if (needed && !stanza_has(&r->stanza, names)) {
        return stanza_bytes(&r->stanza, names); /* which fails */
    }
    for (size_t i = 0; i < r->stanza.count; i++) {
        if (name_matches(names, r->stanza.fields[i].name)) {
            parts[count] = stanza_bytes(&r->stanza, names);
            len += parts[count++].len;
        }
    }
    uint8_t *whole = arena_alloc(r->arena, len, 1), *end = whole;
    for (size_t i = 0; i < count; i++) {
        end = mempcpy(end, parts[i].data, parts[i].len);
    }
    return (cb_bytes){whole, len};
}

/* ---- AES ------------------------------------------------------------------------------------- */

static bool is_chosen(const struct reading *r, cb_op op) {
    size_t i = 0;
    while (i < r->op_count && r->ops[i] != op) {
        i++;
    }
    return i < r->op_count;
}

static void read_secret(struct reading *r) {
    const cb_key_material material = {.secret = stanza_bytes(&r->stanza, "Key")};
    r->c.key = vector_set_key(r->stanza.records->set, material);
}

/* Takes a case that encrypts, and turns it round if it is to decrypt. */
static void finish_aes(struct reading *r, uint32_t mode) {
    struct vector_case *c = &r->c;
    read_secret(r);
    const uint64_t bits = 8 * c->key->secret.len;
    const char *size = strpbrk(r->algorithm, "12"), *way = stanza_text(&r->stanza, "Operation");
    const cb_op decryption = CB_OP(aes_decrypting(mode), bits);
    c->op = CB_OP(mode, bits);
    if (!is_aes_key(c->key->secret) || (size && strtoull(size, NULL, 10) != bits)) {
        records_fail(r->stanza.records, r->stanza.records->record_line,
                     "the key has the wrong length: %d bits", (int)bits);
    } else if (op_is_gcm(c->op) && (c->iv.len == 0 || c->tag.len < 4 || c->tag.len > 16)) {
        skip(r, NEVER_REACHES, "");
    } else if (*way ? !name_matches("ENCRYPT", way)
                    : r->must_fail || (is_chosen(r, decryption) && !is_chosen(r, c->op))) {
        const cb_bytes plaintext = c->in;
        c->op = decryption;
        c->in = c->out;
        c->out = plaintext;
        r->must_fail |= name_matches("INVALID_DECRYPT", way);
    }
}

static void read_cipher(struct reading *r, uint32_t mode) {
    struct stanza *stanza = &r->stanza;
    struct vector_case *c = &r->c;
    const bool is_botan = stanza->section != NULL, counts = is_botan && mode == CB_AES_CTR;
    c->out = stanza_bytes(stanza, "Ciphertext|CT|Out");
    c->in = counts && !stanza_has(stanza, INPUT)
                ? (cb_bytes){arena_alloc(r->arena, c->out.len, 1), c->out.len} /* the key stream */
                : stanza_bytes(stanza, "Plaintext|In");
    c->in = name_matches("*pkcs7", r->algorithm) ? bytes_padded(r->arena, c->in) : c->in;
    if (mode == CB_AES_ECB_ENC) {
        stanza_take(stanza, "IV");
    } else {
        c->iv = stanza_bytes(stanza, "IV|Nonce");
    }
    if (counts && c->iv.len < 16) { /* zeros follow a short nonce */
        c->iv = (cb_bytes){memcpy(arena_alloc(r->arena, 16, 1), c->iv.data, c->iv.len), 16};
    }
    if (mode == CB_AES_GCM_ENC) {
        c->aad = joined(r, "AAD|AD|AdditionalData", false);
        if (is_botan && c->out.len >= c->in.len) { /* the tag follows the ciphertext */
            c->tag = (cb_bytes){c->out.data + c->in.len, c->out.len - c->in.len};
            c->out.len = c->in.len;
        } else {
            c->tag = stanza_bytes(stanza, "Tag");
        }
    }
    finish_aes(r, mode);
}

static void read_gmac(struct reading *r, uint32_t mode) {
    r->c.iv = stanza_bytes(&r->stanza, "IV");
    r->c.aad = joined(r, INPUT, true);
    r->c.tag = stanza_bytes(&r->stanza, OUTPUT);
    finish_aes(r, mode);
}

/* ---- SHA and HMAC ---------------------------------------------------------------------------- */

/* OpenSSL's Ncopy and Count multiply the Input before them. Botan states the whole length. */
static void read_repeats(struct reading *r) {
    struct stanza *stanza = &r->stanza;
    double total = 0, part = 0;
    for (struct stanza_field *f = stanza->fields; f < stanza->fields + stanza->count; f++) {
        uint64_t factor = 1;
        if (name_matches(INPUT, f->name)) {
            const cb_bytes unit = stanza_bytes(stanza, INPUT);
            if (r->c.in.data &&
                (unit.len != r->c.in.len || memcmp(unit.data, r->c.in.data, unit.len) != 0)) {
                skip(r, "several different inputs that repeat", "");
            }
            r->c.in = unit;
            total += part;
            part = (double)unit.len;
        } else if (name_matches("Ncopy|Count|TotalLength", f->name)) {
            f->used = record_decimal(stanza->records, f->value, &factor);
            part = name_matches("TotalLength", f->name) ? (double)factor : part * (double)factor;
        }
    }
    total += part;
    if (total > (double)CB_MAX_MESSAGE_BYTES) {
        skip(r, "a message past the limit of 1 GiB", "");
    } else if (total <= (double)r->c.in.len) {
        r->c.in.len = (uint64_t)total;
    } else if (r->c.in.len > 0) {
        r->c.repeat_to = (uint64_t)total;
    }
}

static void read_hash(struct reading *r, uint32_t algorithm) {
    r->c.op = CB_OP(algorithm, 0);
    if (op_is_hmac(r->c.op)) {
        read_secret(r);
    }
    if (stanza_has(&r->stanza, "Ncopy|Count|TotalLength") && stanza_has(&r->stanza, INPUT)) {
        read_repeats(r);
    } else {
        r->c.in = joined(r, INPUT, true);
    }
    r->c.out = stanza_bytes(&r->stanza, OUTPUT "|Digest");
}

/* ---- Numbers --------------------------------------------------------------------------------- */

static void read_modexp(struct reading *r, uint32_t algorithm) {
    struct stanza *stanza = &r->stanza;
    for (size_t i = 0; i < stanza->count; i++) {
        if (*stanza->fields[i].value.text == '-') {
            skip(r, "a negative number", "");
        }
    }
    const cb_key_material key = {.n = stanza_number(stanza, "M|Modulus"),
                                 .d = stanza_number(stanza, "E|Exponent")};
    stanza->fields[0].used &= stanza->section != NULL; /* "ModExp" also gives the result */
    r->c.key = vector_set_key(stanza->records->set, key);
    r->c.in = stanza_number(stanza, "A|Base");
    r->c.out = number_widened(r->arena, stanza_number(stanza, "ModExp|Output"), key.n.len);
    if (key.n.len == 0 || key.n.len > CB_MAX_NUMBER_BYTES || key.d.len > CB_MAX_NUMBER_BYTES ||
        r->c.in.len > CB_MAX_NUMBER_BYTES) {
        skip(r, NEVER_REACHES, "");
    } else {
        r->c.op = CB_OP(algorithm, significant_bits(key.n));
    }
}

/* Any key that is not plain RSA is left out, and so the cases that name it are skipped. */
static void read_named_key(struct reading *r) {
    const char *pem = stanza_text(&r->stanza, "PEM");
    const cb_bytes encoded = *pem ? (cb_bytes){(const uint8_t *)pem, strlen(pem)}
                             : stanza_has(&r->stanza, "Input|PKCS8|SPKI")
                                 ? stanza_bytes(&r->stanza, "Input|PKCS8|SPKI")
                                 : (cb_bytes){0};
    cb_key_material key = {0};
    if (r->key_count < MAX_NAMED_KEYS && encoded.len && key_decode(encoded, r->arena, &key)) {
        r->keys[r->key_count++] =
            (struct named_key){r->head, vector_set_key(r->stanza.records->set, key)};
    }
}

enum rsa_use { RSA_SIGN, RSA_VERIFY, RSA_DECRYPT };

/* OpenSSL answers bad padding with a made-up message, which no backend could give. So where
 * libcrypto finds the padding bad, the case asks for the bare block. */
static void expect_decryption(struct reading *r) {
    struct vector_case *c = &r->c;
    c->procedure = PROCEDURE_PKCS1_DECRYPT;
    if (c->in.len == c->key->n.len && c->key->d.len > 0 && c->key->d.len <= c->in.len) {
        const cb_bytes block = libcrypto_power(r->arena, c->in, c->key->d, c->key->n);
        uint64_t len;
        if (cb_pkcs1_unpad(block.data, block.len, arena_alloc(r->arena, block.len, 1), &len)) {
            c->procedure = PROCEDURE_JOB;
            c->out = block;
        }
    }
}

/* `message` is what is signed or encrypted, and `number` the signature or the ciphertext. */
static void finish_rsa(struct reading *r, enum rsa_use use, bool padded, cb_bytes message,
                       cb_bytes number) {
    struct vector_case *c = &r->c;
    if (use == RSA_VERIFY) {
        c->key = vector_set_key(r->stanza.records->set,
                                (cb_key_material){.n = c->key->n, .e = c->key->e});
    }
    vector_case_size_op(c, use == RSA_VERIFY ? CB_RSA_PUBLIC : CB_RSA_PRIVATE);
    if (c->skip) {
        return;
    }
    message = padded ? message : number_widened(r->arena, message, c->key->n.len);
    c->in = use == RSA_SIGN ? message : number;
    c->out = use == RSA_SIGN ? number : message;
    if (padded && use == RSA_DECRYPT) {
        expect_decryption(r);
    } else if (padded) {
        c->procedure = use == RSA_SIGN ? PROCEDURE_PKCS1_SIGN : PROCEDURE_PKCS1_VERIFY;
    }
}

static const cb_key_material *key_named(const struct reading *r, const char *name) {
    for (size_t i = r->key_count; i-- > 0;) {
        if (strcmp(r->keys[i].name, name) == 0) {
            return r->keys[i].key;
        }
    }
    return NULL;
}

/* "Sign = KEY" takes a digest. "SignMessage = KEY" and "DigestSign = HASH" take the message. */
static void read_evp_rsa(struct reading *r, uint32_t use) {
    struct stanza *stanza = &r->stanza;
    const char *verb = stanza->fields[0].name;
    const bool names_hash = name_matches("*Digest*", verb);
    const char *hash = names_hash ? r->head : stanza_text(stanza, "Digest");
    const char *padding = stanza_text(stanza, "RSAPadding");
    r->c.key = key_named(r, names_hash ? stanza_text(stanza, "Key") : r->head);
    for (const struct stanza_field *control; (control = stanza_take(stanza, "Ctrl"));) {
        const char *text = control->value.text, *value = strchrnul(text, ':');
        if (name_matches("digest:*", text)) {
            hash = value + 1;
        } else if (name_matches("rsa_padding_mode:*", text)) {
            padding = value + 1;
        } else {
            skip(r, "an option that is out of scope: Ctrl", "");
        }
    }
    const bool padded = !*padding || name_matches("pkcs1", padding);
    r->c.hash = hash_named(hash);
    r->c.prehashed = !names_hash && !name_matches("*Message", verb);
    const cb_bytes in = joined(r, INPUT, true), out = stanza_bytes(stanza, OUTPUT);
    r->c.skip = !r->c.key                                    ? "another kind of key"
                : !padded && !name_matches("none", padding)  ? "another padding"
                : use != RSA_DECRYPT && padded && !r->c.hash ? "another hash"
                                                             : r->c.skip;
    if (use != RSA_DECRYPT && (padded ? r->c.prehashed && r->c.hash &&
                                            in.len != cb_op_output_length(CB_OP(r->c.hash, 0), 0)
                                      : !r->c.prehashed)) {
        skip(r, NEVER_REACHES, "");
    }
    if (r->c.key && !r->c.skip) {
        finish_rsa(r, use, padded, use == RSA_DECRYPT ? out : in, use == RSA_DECRYPT ? in : out);
    }
}

static void read_botan_rsa(struct reading *r, uint32_t hash) {
    struct stanza *stanza = &r->stanza;
    const bool decrypts = stanza_has(stanza, "Ciphertext"), private = stanza_has(stanza, "P");
    const bool padded = !name_matches("raw", r->algorithm);
    if (!stanza_has(stanza, "E") || (padded && !decrypts && !hash)) {
        skip(r, BY_ITS_FIELDS, "");
        return;
    }
    cb_key_material key = {.e = stanza_number(stanza, "E")};
    if (private) {
        key.p = stanza_number(stanza, "P");
        key.q = stanza_number(stanza, "Q");
    }
    key.n = private && key.p.len + key.q.len <= 2 * (size_t)CB_MAX_NUMBER_BYTES
                ? libcrypto_product(r->arena, key.p, key.q)
                : stanza_number(stanza, "N");
    r->c.key = vector_set_key(stanza->records->set, key);
    r->c.hash = hash;
    r->c.in_doubt = stanza->records->key_in_doubt;
    r->must_fail = stanza_has(stanza, "InvalidSignature");
    stanza_take(stanza, "Nonce");
    const cb_bytes message = stanza_bytes(stanza, "Msg");
    const cb_bytes number = stanza_bytes(stanza, "Signature|InvalidSignature|Ciphertext");
    finish_rsa(r,
               decrypts  ? RSA_DECRYPT
               : private ? RSA_SIGN
                         : RSA_VERIFY,
               padded, message,
               r->must_fail ? number : number_widened(r->arena, number, r->c.key->n.len));
}

/* ---- Choosing -------------------------------------------------------------------------------- */

#define WITH_SHA1(prefix) prefix "sha1|" prefix "sha160"
#define WITH_SHA256(prefix) prefix "sha256|" prefix "sha2256"
#define HMAC(with) with("hmac") "|" with("machmac") "|" with("machmacbyevppkey")
#define PKCS1(with) with("emsa3") "|" with("emsapkcs1") "|" with("pkcs1v15")

/* Names are the letters and digits of the first field, with any Algorithm, or of the section. */
static const struct layout {
    const char *names;
    void (*read)(struct reading *r, uint32_t argument);
    uint32_t argument;
} layouts[] = {
    {"cipheraes???ecb|aes[12]??|moderaw", read_cipher, CB_AES_ECB_ENC},
    {"cipheraes???cbc|aes???cbcnopadding|aes???cbcpkcs7", read_cipher, CB_AES_CBC_ENC},
    {"cipheraes???ctr|ctrbeaes???", read_cipher, CB_AES_CTR},
    {"cipheraes???gcm|cipheridaes???gcm|aes???gcm|aes???gcm[0-9]*|gcm", read_cipher,
     CB_AES_GCM_ENC},
    {"macgmacaes???gcm|gmacaes???", read_gmac, CB_AES_GCM_ENC},
    {WITH_SHA1("") "|" WITH_SHA1("digest"), read_hash, CB_SHA1},
    {WITH_SHA256("") "|" WITH_SHA256("digest"), read_hash, CB_SHA256},
    {HMAC(WITH_SHA1), read_hash, CB_HMAC_SHA1},
    {HMAC(WITH_SHA256), read_hash, CB_HMAC_SHA256},
    {"modexp", read_modexp, CB_MODEXP},
    {"sign|signmessage|digestsign|oneshotdigestsign", read_evp_rsa, RSA_SIGN},
    {"verify|verifymessage|digestverify|oneshotdigestverify", read_evp_rsa, RSA_VERIFY},
    {"decrypt", read_evp_rsa, RSA_DECRYPT},
    {PKCS1(WITH_SHA1), read_botan_rsa, CB_SHA1},
    {PKCS1(WITH_SHA256), read_botan_rsa, CB_SHA256},
    {"raw|emepkcs1v15|pkcs1v15", read_botan_rsa, 0},
};

/* Sets `algorithm` and `head`. */
static void name_algorithm(struct reading *r) {
    struct stanza *stanza = &r->stanza;
    const struct subject *subject = &stanza->records->subject;
    struct stanza_field *first = &stanza->fields[0];
    r->algorithm[0] = '\0';
    r->head = first->value.text;
    if (stanza->section) {
        append_name(r->algorithm, stanza->section);
        return;
    }
    if (stanza_has(stanza, "Key") && stanza_has(stanza, "Nonce") && stanza_has(stanza, "Tag")) {
        const bool is_gcm = subject->mode == CB_AES_GCM_ENC && !subject->other;
        append_name(r->algorithm, is_gcm ? "gcm" : "");
        r->c.skip = is_gcm || subject->other
                        ? subject->other
                        : "an AEAD that neither the file's name nor --op calls GCM";
        return;
    }
    first->used = true;
    append_name(r->algorithm, first->name);
    if (name_matches("Cipher|Digest|MAC|HMAC|Mode", first->name)) {
        append_name(r->algorithm, r->head);
        append_name(r->algorithm, stanza_text(stanza, "Algorithm"));
    }
}

/* The conditions move to the end, which leaves the name of the algorithm first. */
static void move_conditions(struct stanza *stanza) {
    for (size_t i = 1; i < stanza->count && name_matches(CONDITIONS, stanza->fields[0].name); i++) {
        const struct stanza_field condition = stanza->fields[0];
        memmove(stanza->fields, stanza->fields + 1, (stanza->count - 1) * sizeof condition);
        stanza->fields[stanza->count - 1] = condition;
    }
}

static void read_case(struct reading *r, const struct layout *layout) {
    struct stanza *stanza = &r->stanza;
    const char *error = stanza_text(stanza, "Result|Error");
    r->must_fail = stanza_take(stanza, "FAILS") || *error;
    layout->read(r, layout->argument);
    /* Other errors are those of the library's own interface, or of its FIPS module's rules. */
    const bool rejects =
        CB_OP_ALGORITHM(r->c.op) == CB_AES_GCM_DEC || r->c.procedure == PROCEDURE_PKCS1_VERIFY;
    if (r->must_fail &&
        (!rejects || stanza_has(stanza, CONDITIONS) ||
         (*error && !name_matches("CIPHERFINAL_ERROR|VERIFY_ERROR|BAD_SIGNATURE", error)))) {
        skip(r, "an error that only the library's own interface gives", "");
    }
    r->c.status = r->must_fail ? CB_AUTH_FAILED : CB_OK;
    size_t unknown = 0;
    for (const struct stanza_field *left; (left = stanza_take(stanza, "*"));) {
        if (name_matches(OUT_OF_SCOPE "|Ctrl", left->name)) {
            skip(r, "an option that is out of scope: ", left->name);
        } else if (!name_matches(NO_BEARING, left->name)) {
            records_fail(stanza->records, left->value.line, "unknown or repeated field \"%.40s\"",
                         left->name);
            unknown++;
            stanza->records->key_in_doubt = true;
        }
    }
    if (unknown > 1 && stanza->section) { /* Botan names a KDF's section after its hash */
        skip(r, BY_ITS_FIELDS, "");
    }
}

static void read_stanza(struct reading *r) {
    struct stanza *stanza = &r->stanza;
    struct record_reader *records = stanza->records;
    r->c = (struct vector_case){0};
    move_conditions(stanza);
    name_algorithm(r);
    const struct layout *layout = layouts;
    while (layout < layouts + COUNT_OF(layouts) && !name_matches(layout->names, r->algorithm)) {
        layout++;
    }
    if (!stanza->section && name_matches("P*Key|Key", r->algorithm) &&
        !stanza_has(stanza, "Output|MAC|HASH")) {
        read_named_key(r);
        return;
    }
    if (layout < layouts + COUNT_OF(layouts)) {
        read_case(r, layout);
    } else {
        struct subject named = {0};
        subject_learn_from_words(&named, stanza->section ? stanza->section : r->head);
        skip(r,
             named.other        ? named.other
             : named.other_hash ? named.other_hash
                                : BY_ITS_FIELDS,
             "");
    }
    if (r->c.skip) {
        records->error_line = 0; /* what is out of scope need not have our fields */
    }
    record_add_case(records, &r->c);
}

void stanzas_read(struct record_reader *reader, const cb_op *ops, size_t op_count) {
    struct reading r = {
        .stanza.records = reader, .arena = &reader->set->arena, .ops = ops, .op_count = op_count};
    while (stanza_next(&r.stanza)) {
        read_stanza(&r);
    }
}
