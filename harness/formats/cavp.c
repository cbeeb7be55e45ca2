/* NIST's CAVP response files. A record's fields tell the family; the subject tells the member. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "harness/formats/vector_readers.h"

#define NO_KEY_GIVEN "a test that leaves the key to the implementation"

static bool skip(struct record_reader *reader, cb_op op, const char *reason) {
    return record_add_case(reader, &(struct vector_case){.op = op, .skip = reason});
}

/* In a request, the case gets the name and length of its answer in place of the answer itself. */
static bool add_question(struct record_reader *reader, struct vector_case *c, enum field answer,
                         const char *name, uint64_t len) {
    c->answer_name = name;
    c->out.len = len;
    return record_has(reader, answer) || record_has(reader, FIELD_FAIL)
               ? records_fail(reader, reader->record_line,
                              "the case already has its answer; `cipherbed check` reads a response")
               : record_add_case(reader, c);
}

static bool ask_for_op(struct record_reader *reader, const char *unknown, const char *example) {
    return records_fail(reader, reader->record_line,
                        "neither the header nor the file's name tells the %s; "
                        "name it, as in --op '%s'",
                        unknown, example);
}

static bool read_secret(struct record_reader *reader, struct vector_case *c) {
    cb_key_material material = {0};
    const bool read = record_hex(reader, FIELD_KEY, HEX_BYTES, &material.secret);
    c->key = vector_set_key(reader->set, material);
    return read;
}

/* Holds a value to the length that is declared for it, if any, which exposes a cut-off file. */
static bool as_declared(struct record_reader *reader, enum field field, cb_bytes *bytes,
                        struct value declared, uint64_t units_in_byte) {
    uint64_t units;
    if (!declared.text || !record_decimal(reader, declared, &units)) {
        return !declared.text;
    }
    if (units == 0 && bytes->len == 1 && bytes->data[0] == 0) {
        bytes->len = 0; /* NIST writes an empty message as 00 */
    }
    return bytes->len * units_in_byte == units ||
           records_fail(reader, reader->record[field].line,
                        "%s has %llu bytes, but line %u declares %llu", field_name(field),
                        (unsigned long long)bytes->len, declared.line,
                        (unsigned long long)(units / units_in_byte));
}

static bool read_bits(struct record_reader *reader, enum field field, struct value declared,
                      cb_bytes *bytes) {
    return record_hex(reader, field, HEX_BYTES, bytes) &&
           as_declared(reader, field, bytes, declared, 8);
}

static bool has_spare_bits(struct record_reader *reader, struct value declared) {
    uint64_t bits;
    return declared.text && record_decimal(reader, declared, &bits) && bits % 8 != 0;
}

/* ---- AES ------------------------------------------------------------------------------------- */

/* Without a section that says so, the input is what comes first. */
static bool is_decryption(const struct record_reader *reader) {
    if (reader->section[FIELD_ENCRYPT].text || reader->section[FIELD_DECRYPT].text) {
        return reader->section[FIELD_DECRYPT].text != NULL;
    }
    return !record_has(reader, FIELD_PLAINTEXT) ||
           (record_has(reader, FIELD_CIPHERTEXT) &&
            reader->record[FIELD_CIPHERTEXT].line < reader->record[FIELD_PLAINTEXT].line);
}

static bool read_aes_question(struct record_reader *reader, struct vector_case *c, bool decrypt) {
    const struct value *section = reader->section;
    const bool gcm = op_is_gcm(c->op);
    uint64_t iv_bits = 96, tag_bits = 128;
    cb_error error;
    if ((section[FIELD_IVLEN].text && !record_decimal(reader, section[FIELD_IVLEN], &iv_bits)) ||
        (section[FIELD_TAGLEN].text && !record_decimal(reader, section[FIELD_TAGLEN], &tag_bits))) {
        return false;
    }
    if (gcm && !decrypt && !record_has(reader, FIELD_IV) &&
        !vector_case_choose_iv(reader->set, c, iv_bits / 8, &error)) {
        return records_fail(reader, reader->record_line, "%s", error.message);
    }
    c->tag.len = gcm ? tag_bits / 8 : 0;
    const char *const names[2][2] = {{"CIPHERTEXT", "PLAINTEXT"}, {"CT", "PT"}};
    return (!record_has(reader, FIELD_IV) ||
            read_bits(reader, FIELD_IV, section[FIELD_IVLEN], &c->iv)) &&
           (!gcm || read_bits(reader, FIELD_AAD, section[FIELD_AADLEN], &c->aad)) &&
           (!gcm || !decrypt || read_bits(reader, FIELD_TAG, section[FIELD_TAGLEN], &c->tag)) &&
           read_bits(reader, decrypt ? FIELD_CIPHERTEXT : FIELD_PLAINTEXT, section[FIELD_PTLEN],
                     &c->in) &&
           add_question(reader, c, decrypt ? FIELD_PLAINTEXT : FIELD_CIPHERTEXT,
                        names[gcm][decrypt], c->in.len);
}

static bool read_aes(struct record_reader *reader) {
    const struct value *section = reader->section;
    uint32_t mode = reader->subject.mode;
    /* The fields alone would fit other ciphers too, and a wrong guess would blame the backend. */
    if (section[FIELD_TAGLEN].text || (mode == CB_AES_CTR && record_has(reader, FIELD_TAG))) {
        mode = CB_AES_GCM_ENC; /* also "Galois/Counter Mode" */
    } else if (!mode) {
        return ask_for_op(reader, "algorithm",
                          record_has(reader, FIELD_TAG)  ? "aes-*-gcm-*"
                          : record_has(reader, FIELD_IV) ? "aes-*-cbc-*"
                                                         : "aes-*-ecb-*");
    }
    struct vector_case c = {0};
    if (!read_secret(reader, &c)) {
        return false;
    }
    const uint64_t key_len = c.key->secret.len;
    if (!is_aes_key(c.key->secret)) {
        return records_fail(reader, reader->record[FIELD_KEY].line,
                            "Key has %llu bytes, not 16, 24 or 32", (unsigned long long)key_len);
    }
    const bool decrypt = is_decryption(reader);
    c.op = CB_OP(decrypt ? aes_decrypting(mode) : mode, 8 * key_len);
    for (enum field length = FIELD_IVLEN; length <= FIELD_TAGLEN; length++) {
        if (has_spare_bits(reader, section[length])) {
            return skip(reader, c.op, NOT_WHOLE_BYTES);
        }
    }
    if (reader->subject.monte_carlo) {
        if (mode != CB_AES_ECB_ENC && mode != CB_AES_CBC_ENC) {
            return skip(reader, c.op, "a Monte Carlo test of a mode other than ECB and CBC");
        }
        c.procedure = PROCEDURE_MONTE_CARLO;
    }
    if (reader->set->is_request) {
        return read_aes_question(reader, &c, decrypt);
    }
    if ((mode != CB_AES_ECB_ENC || record_has(reader, FIELD_IV)) &&
        !read_bits(reader, FIELD_IV, section[FIELD_IVLEN], &c.iv)) {
        return false;
    }
    if (op_is_gcm(c.op) && !(read_bits(reader, FIELD_AAD, section[FIELD_AADLEN], &c.aad) &&
                             read_bits(reader, FIELD_TAG, section[FIELD_TAGLEN], &c.tag))) {
        return false;
    }
    if (op_is_gcm(c.op) && decrypt && record_has(reader, FIELD_FAIL)) {
        c.status = CB_AUTH_FAILED;
    }
    const enum field in = decrypt ? FIELD_CIPHERTEXT : FIELD_PLAINTEXT;
    const enum field out = decrypt ? FIELD_PLAINTEXT : FIELD_CIPHERTEXT;
    return read_bits(reader, in, section[FIELD_PTLEN], &c.in) &&
           (c.status != CB_OK || read_bits(reader, out, section[FIELD_PTLEN], &c.out)) &&
           record_add_case(reader, &c);
}

/* ---- SHA and HMAC ---------------------------------------------------------------------------- */

/* Gives CB_SHA1 or CB_SHA256 in `hash`, or else the reason to skip. */
static bool find_hash(struct record_reader *reader, bool keyed, uint32_t *hash,
                      const char **other) {
    *hash = reader->subject.hash;
    *other = reader->subject.other_hash;
    const struct value declared = reader->section[FIELD_L];
    uint64_t len = 0;
    if (declared.text && !record_decimal(reader, declared, &len)) {
        return false;
    }
    /* Of plain hashes, SHA-512/256 too has 32 bytes. HMAC.rsp has no such hash, and names none. */
    const bool length_decides = declared.text && (keyed || (!*hash && !*other && len != 32));
    if (length_decides && !(*other && record_has(reader, FIELD_MD))) {
        *hash = len == 20 ? CB_SHA1 : len == 32 ? CB_SHA256 : 0;
        *other = *hash ? NULL : "another hash, by its length";
    }
    return *hash || *other || ask_for_op(reader, "hash", keyed ? "hmac-sha256" : "sha256");
}

/* `seed` is where the next Monte Carlo checkpoint starts: each can then run on its own. */
static bool read_hash(struct record_reader *reader, cb_bytes *seed) {
    const bool keyed = record_has(reader, FIELD_KEY) || record_has(reader, FIELD_KLEN);
    const bool truncated = record_has(reader, FIELD_MAC) || record_has(reader, FIELD_TLEN);
    const enum field out = truncated ? FIELD_MAC : FIELD_MD;
    uint32_t hash;
    const char *other;
    const bool asks = reader->set->is_request;
    if ((!asks && !record_require(reader, out)) || !find_hash(reader, keyed, &hash, &other)) {
        return false;
    }
    if (other) {
        return skip(reader, 0, other);
    }
    const uint32_t hmac = hash == CB_SHA1 ? CB_HMAC_SHA1 : CB_HMAC_SHA256;
    struct vector_case c = {.op = CB_OP(keyed ? hmac : hash, 0)};
    if (has_spare_bits(reader, reader->record[FIELD_LEN])) {
        return skip(reader, c.op, NOT_WHOLE_BYTES);
    }
    if (keyed && !read_secret(reader, &c)) {
        return false;
    }
    if (seed->data && !keyed && !record_has(reader, FIELD_MSG)) {
        c.procedure = PROCEDURE_MONTE_CARLO;
        c.in = *seed;
        c.in_doubt = reader->key_in_doubt;
    } else if (!read_bits(reader, FIELD_MSG, reader->record[FIELD_LEN], &c.in)) {
        return false;
    }
    if (asks) {
        uint64_t len = cb_op_output_length(c.op, 0);
        return (!record_has(reader, FIELD_TLEN) ||
                record_decimal(reader, reader->record[FIELD_TLEN], &len)) &&
               add_question(reader, &c, out, field_name(out), len);
    }
    if (!record_hex(reader, out, HEX_BYTES, &c.out) ||
        !as_declared(reader, out, &c.out, reader->record[FIELD_TLEN], 1)) {
        return false;
    }
    if (!truncated && c.out.len != cb_op_output_length(c.op, 0)) {
        return records_fail(reader, reader->record[out].line, "MD has %llu bytes, not %llu",
                            (unsigned long long)c.out.len,
                            (unsigned long long)cb_op_output_length(c.op, 0));
    }
    if (c.procedure == PROCEDURE_MONTE_CARLO) {
        *seed = c.out;
        reader->key_in_doubt = false;
    }
    return record_add_case(reader, &c);
}

/* ---- RSA ------------------------------------------------------------------------------------- */

static bool start_rsa(struct record_reader *reader, uint32_t algorithm, struct vector_case *c) {
    *c = (struct vector_case){.in_doubt = reader->key_in_doubt};
    if (reader->numbers.n.len == 0) {
        return records_fail(reader, reader->record_line, "the case has no n");
    }
    c->key = algorithm == CB_RSA_PRIVATE ? reader->private_key : reader->public_key;
    vector_case_size_op(c, algorithm);
    return true;
}

static bool read_block(struct record_reader *reader, enum field field, cb_bytes *block) {
    if (!record_hex(reader, field, HEX_NUMBER, block)) {
        return false;
    }
    /* Leading zeros may be left out, but this many are missing only from a value cut short. */
    if (block->len + 8 < reader->numbers.n.len && !reader->pending.text &&
        reader->record[field].line == reader->lines.number) {
        return records_fail(reader, reader->record[field].line, "%s is cut off", field_name(field));
    }
    *block = number_widened(&reader->set->arena, *block, reader->numbers.n.len);
    return true;
}

/* "P" or "Pass"; "F (why)" or "Fail". */
static bool read_result(struct record_reader *reader, cb_status failure, cb_status *status) {
    const struct value result = reader->record[FIELD_RESULT];
    if (!result.text) {
        return record_require(reader, FIELD_RESULT);
    }
    const int letter = toupper((unsigned char)result.text[0]);
    *status = letter == 'F' ? failure : CB_OK;
    return letter == 'P' || letter == 'F' ||
           records_fail(reader, result.line, "Result is \"%.40s\", not P or F", result.text);
}

/* NIST's SigVer15_186-3.rsp drops the leading zero digit of some messages. */
static bool read_message(struct record_reader *reader, struct vector_case *c, cb_bytes *message) {
    if (!record_hex(reader, FIELD_MSG, HEX_NUMBER, message)) {
        return false;
    }
    const struct value value = reader->record[FIELD_MSG];
    if (!hex_decode(&reader->set->arena, value.text, strlen(value.text), HEX_BYTES, message,
                    NULL)) {
        vector_set_note(reader->set, value.line, "Msg has an odd number of digits; a 0 goes first");
        c->in_doubt |= !reader->set->is_request;
    }
    return true;
}

static bool add_signature(struct record_reader *reader, uint32_t algorithm) {
    struct vector_case c;
    cb_bytes message, signature = {0};
    const bool asks = reader->set->is_request, sign = algorithm == CB_RSA_PRIVATE;
    if (!start_rsa(reader, algorithm, &c) || !record_require(reader, FIELD_SHAALG) ||
        !read_message(reader, &c, &message) ||
        !((asks && sign) || read_block(reader, FIELD_S, &signature))) {
        return false;
    }
    /* SigVer gives every case its own e, and must then give a verdict. */
    const bool verdict_due = record_has(reader, FIELD_E) &&
                             reader->record[FIELD_E].line > reader->record[FIELD_SHAALG].line;
    if (!asks && (verdict_due || record_has(reader, FIELD_RESULT)) &&
        !read_result(reader, CB_AUTH_FAILED, &c.status)) {
        return false;
    }
    struct subject named = {0};
    subject_learn_from_words(&named, reader->record[FIELD_SHAALG].text);
    c.hash = named.hash;
    if (!c.hash) {
        c.skip = named.other_hash ? named.other_hash : "another hash";
    }
    c.procedure = sign ? PROCEDURE_PKCS1_SIGN : PROCEDURE_PKCS1_VERIFY;
    c.in = sign ? message : signature;
    c.out = sign ? signature : message;
    return asks ? add_question(reader, &c, FIELD_RESULT, "S",
                               sign ? reader->numbers.n.len : message.len)
                : record_add_case(reader, &c);
}

static bool read_signature(struct record_reader *reader) {
    if (reader->set->is_request && record_has(reader, FIELD_S)) {
        return add_signature(reader, CB_RSA_PUBLIC);
    }
    if (reader->set->is_request) {
        return key_is_private(&reader->numbers) ? add_signature(reader, CB_RSA_PRIVATE)
                                                : skip(reader, 0, NO_KEY_GIVEN);
    }
    const bool can_sign = key_is_private(&reader->numbers) && !record_has(reader, FIELD_RESULT);
    return add_signature(reader, CB_RSA_PUBLIC) &&
           (!can_sign || add_signature(reader, CB_RSA_PRIVATE));
}

/* RSASP1 takes EM to S, and RSADP c to k. Without the private key, only the way back is open. */
static bool read_primitive(struct record_reader *reader, enum field in, enum field out) {
    struct vector_case c;
    const bool private = key_is_private(&reader->numbers);
    if (reader->set->is_request && !private) {
        return skip(reader, 0, NO_KEY_GIVEN);
    }
    if (!start_rsa(reader, private ? CB_RSA_PRIVATE : CB_RSA_PUBLIC, &c) ||
        !read_block(reader, in, &c.in)) {
        return false;
    }
    if (reader->set->is_request) {
        c.status = c.in.len > reader->numbers.n.len ? CB_OUT_OF_RANGE : CB_OK;
        return add_question(reader, &c, out, field_name(out), reader->numbers.n.len);
    }
    if (record_has(reader, FIELD_RESULT) && !read_result(reader, CB_OUT_OF_RANGE, &c.status)) {
        return false;
    }
    if (record_has(reader, out) && strncasecmp(reader->record[out].text, "FAIL", 4) == 0) {
        c.status = CB_OUT_OF_RANGE;
    }
    if (c.status == CB_OK && !read_block(reader, out, &c.out)) {
        return false;
    }
    if (c.status == CB_OK && !private) {
        const cb_bytes power = c.in;
        c.in = c.out;
        c.out = power;
    }
    return record_add_case(reader, &c);
}

static bool read_record(struct record_reader *reader, cb_bytes *seed) {
    if (reader->subject.other) {
        return record_is_preamble(reader) || skip(reader, 0, reader->subject.other);
    }
    if (record_has(reader, FIELD_SEED)) {
        *seed = (cb_bytes){0};
        reader->key_in_doubt = !record_hex(reader, FIELD_SEED, HEX_BYTES, seed);
    }
    const bool asks_for_chain = reader->set->is_request && record_has(reader, FIELD_SEED);
    if (record_is_preamble(reader) && !record_has(reader, FIELD_KEY) && !asks_for_chain) {
        return true;
    }
    if (record_has(reader, FIELD_SHAALG)) {
        return read_signature(reader);
    }
    if (record_has(reader, FIELD_EM)) {
        return read_primitive(reader, FIELD_EM, FIELD_S);
    }
    if (record_has(reader, FIELD_C)) {
        return read_primitive(reader, FIELD_C, FIELD_K);
    }
    if (record_has(reader, FIELD_PLAINTEXT) || record_has(reader, FIELD_CIPHERTEXT)) {
        return read_aes(reader);
    }
    if (record_has(reader, FIELD_MSG) || record_has(reader, FIELD_MD) || seed->data) {
        return read_hash(reader, seed);
    }
    return records_fail(reader, reader->record_line,
                        "the case has no input: expected Plaintext, Ciphertext, Msg, EM or c");
}

void cavp_read(struct record_reader *reader) {
    cb_bytes seed = {0};
    while (records_next(reader)) {
        /* A lost checkpoint takes the next one's seed with it. */
        reader->key_in_doubt |= !read_record(reader, &seed) && seed.data;
    }
}
