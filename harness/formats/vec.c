/* Our own .vec files, which can state any job. docs/conformance.md describes them. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "harness/formats/vector_readers.h"

#define MAX_BATCHES 1000

struct vec_reader {
    struct record_reader *records;
    const cb_key_material *secret; /* the Key in force */
    uint64_t repeated_bytes;
    size_t batches, cases_in_batch;
    uint32_t batch_group;
};

/* Hex, or "hex ... N": those bytes over and over, to a length of N. An absent field is empty.
 * Where there is a `repeat_to`, the repeating is left to the worker. */
static bool read_repeating(struct vec_reader *reader, enum field field, cb_bytes *bytes,
                           uint64_t *repeat_to) {
    struct record_reader *records = reader->records;
    const struct value value = records->record[field];
    if (!value.text) {
        return true;
    }
    char *dots = strstr(value.text, "...");
    if (!dots) {
        return record_hex(records, field, HEX_BYTES, bytes);
    }
    *dots = '\0';
    cb_bytes unit;
    uint64_t len;
    if (!record_hex(records, field, HEX_BYTES, &unit) ||
        !record_decimal(records, (struct value){text_trim(dots + 3), value.line}, &len)) {
        return false;
    }
    if (unit.len == 0) {
        return records_fail(records, value.line, "there are no bytes to repeat");
    }
    if (repeat_to && len > unit.len && len <= CB_MAX_MESSAGE_BYTES) {
        *bytes = unit;
        *repeat_to = len;
        return true;
    }
    if (reader->repeated_bytes + len > CB_MAX_MESSAGE_BYTES) {
        return records_fail(records, value.line, "repeated values pass the limit of 1 GiB a file");
    }
    reader->repeated_bytes += len;
    uint8_t *data = arena_alloc(&records->set->arena, len, 1);
    for (uint64_t i = 0; i < len; i++) {
        data[i] = i < unit.len ? unit.data[i] : data[i - unit.len];
    }
    *bytes = (cb_bytes){data, len};
    return true;
}

static bool read_bytes(struct vec_reader *reader, enum field field, cb_bytes *bytes) {
    return read_repeating(reader, field, bytes, NULL);
}

static bool says(const struct record_reader *records, enum field field, const char *word) {
    return strcasecmp(records->record[field].text, word) == 0;
}

static bool refuse(struct record_reader *records, enum field field, const char *allowed) {
    return records_fail(records, records->record[field].line, "%s cannot be \"%.40s\" here: %s",
                        field_name(field), records->record[field].text, allowed);
}

static bool read_op(struct record_reader *records, struct vector_case *c) {
    const struct value name = records->section[FIELD_OP];
    for (char *letter = name.text; *letter; letter++) {
        *letter = (char)tolower((unsigned char)*letter);
    }
    cb_error error;
    return cb_op_parse(name.text, &c->op, &error) == CB_OK ||
           records_fail(records, name.line, "%s", error.message);
}

static bool read_scheme(struct record_reader *records, struct vector_case *c) {
    const uint32_t algorithm = CB_OP_ALGORITHM(c->op);
    if (!record_has(records, FIELD_SCHEME)) {
        return true;
    }
    const bool sha1 = says(records, FIELD_SCHEME, "pkcs1-sha1");
    const bool chains =
        op_is_sha(c->op) || (algorithm >= CB_AES_ECB_ENC && algorithm <= CB_AES_CBC_DEC);
    if (op_is_rsa(c->op) && (sha1 || says(records, FIELD_SCHEME, "pkcs1-sha256"))) {
        c->procedure = algorithm == CB_RSA_PRIVATE ? PROCEDURE_PKCS1_SIGN : PROCEDURE_PKCS1_VERIFY;
        c->hash = sha1 ? CB_SHA1 : CB_SHA256;
    } else if (algorithm == CB_RSA_PRIVATE && says(records, FIELD_SCHEME, "pkcs1-decrypt")) {
        c->procedure = PROCEDURE_PKCS1_DECRYPT;
    } else if (chains && says(records, FIELD_SCHEME, "monte-carlo")) {
        c->procedure = PROCEDURE_MONTE_CARLO;
    } else {
        return refuse(records, FIELD_SCHEME,
                      "RSA has pkcs1-sha1, pkcs1-sha256 and (private) pkcs1-decrypt; "
                      "ECB, CBC and SHA have monte-carlo");
    }
    return true;
}

static bool read_failure(struct record_reader *records, struct vector_case *c) {
    if (!record_has(records, FIELD_FAILS)) {
        return true;
    }
    const bool authenticates =
        CB_OP_ALGORITHM(c->op) == CB_AES_GCM_DEC || c->procedure == PROCEDURE_PKCS1_VERIFY;
    if (authenticates && says(records, FIELD_FAILS, "authentication")) {
        c->status = CB_AUTH_FAILED;
    } else if (op_is_rsa(c->op) && says(records, FIELD_FAILS, "range")) {
        c->status = CB_OUT_OF_RANGE;
    } else if (c->procedure == PROCEDURE_PKCS1_DECRYPT && says(records, FIELD_FAILS, "padding")) {
        c->status = CB_BAD_PADDING;
    } else {
        return refuse(records, FIELD_FAILS,
                      "a tag or signature fails authentication, an RSA input range, "
                      "and pkcs1-decrypt padding");
    }
    return true;
}

static bool read_placement(struct record_reader *records, struct vector_case *c) {
    if (!record_has(records, FIELD_INPLACE)) {
        return true;
    }
    const bool yes = says(records, FIELD_INPLACE, "yes");
    c->placement = yes ? PLACEMENT_IN_PLACE : PLACEMENT_APART;
    return yes || says(records, FIELD_INPLACE, "no") ||
           refuse(records, FIELD_INPLACE, "it is yes or no");
}

static bool read_offset(struct record_reader *records, struct vector_case *c) {
    uint64_t offset = 0;
    const bool given = record_has(records, FIELD_OFFSET);
    if (given && !record_decimal(records, records->record[FIELD_OFFSET], &offset)) {
        return false;
    }
    c->alignment = (struct alignment){given, (uint32_t)offset};
    return offset <= MAX_OFFSET || refuse(records, FIELD_OFFSET, "it is 0 to 63");
}

static bool read_batch(struct vec_reader *reader, struct vector_case *c) {
    struct record_reader *records = reader->records;
    c->in_batch = records->section[FIELD_BATCH].text != NULL;
    if (!c->in_batch) {
        return true;
    }
    if (reader->batch_group != records->group) {
        reader->batch_group = records->group;
        reader->batches++;
        reader->cases_in_batch = 0;
    }
    if (c->procedure == PROCEDURE_MONTE_CARLO) {
        return refuse(records, FIELD_SCHEME, "it cannot be part of a [Batch]");
    }
    return (reader->batches <= MAX_BATCHES && ++reader->cases_in_batch <= MAX_BATCH_CASES) ||
           records_fail(records, records->record_line,
                        "past the limit of %d batches in a file, each of %d cases", MAX_BATCHES,
                        MAX_BATCH_CASES);
}

static bool read_submission(struct record_reader *records, struct vector_case *c) {
    uint64_t number;
    if (!record_has(records, FIELD_SUBMIT)) {
        return true;
    }
    if (!record_decimal(records, records->record[FIELD_SUBMIT], &number)) {
        return false;
    }
    c->submission = (uint32_t)number;
    return (c->in_batch && number >= 1 && number <= MAX_BATCH_CASES) ||
           refuse(records, FIELD_SUBMIT, "it is 1 to 2048, within a [Batch]");
}

/* A misspelt AAD or IV would otherwise read as an empty one. */
static bool has_only_our_fields(struct record_reader *records) {
    for (enum field field = FIELD_SEED; field < FIELD_KINDS; field++) {
        const struct value value = records->record[field];
        const bool ours = field == FIELD_KEY || (field >= FIELD_IV && field <= FIELD_TAG) ||
                          (field >= FIELD_CASE && field <= FIELD_FAILS);
        if (value.text && !ours) {
            return records_fail(records, value.line, "unknown field \"%.40s\"",
                                field == FIELD_UNKNOWN ? value.text : field_name(field));
        }
    }
    return true;
}

/* A key that the operation ignores would have a right answer called wrong. */
static bool choose_key(struct vec_reader *reader, struct vector_case *c) {
    struct record_reader *records = reader->records;
    const bool is_modexp = CB_OP_ALGORITHM(c->op) == CB_MODEXP;
    if (op_has_modulus(c->op)) {
        c->key =
            CB_OP_ALGORITHM(c->op) == CB_RSA_PUBLIC ? records->public_key : records->private_key;
    } else if (!op_is_sha(c->op)) {
        c->key = reader->secret;
    }
    if (is_modexp && records->numbers.e.data && !records->numbers.d.data) {
        return records_fail(records, records->record_line, "modexp takes its exponent as D, not E");
    }
    const enum field ignored = is_modexp && !record_has(records, FIELD_D) ? FIELD_E : FIELD_KEY;
    const bool ignores = record_has(records, ignored) && (op_has_modulus(c->op) || !c->key);
    if (ignores) {
        vector_set_note(records->set, records->record[ignored].line,
                        ignored == FIELD_E ? "modexp takes its exponent as D, not E"
                                           : "the operation takes no Key");
    }
    c->in_doubt = ignores || (c->key && records->key_in_doubt);
    return true;
}

static bool read_record(struct vec_reader *reader) {
    struct record_reader *records = reader->records;
    if (record_has(records, FIELD_KEY)) {
        cb_key_material material = {0};
        const bool read = read_bytes(reader, FIELD_KEY, &material.secret);
        reader->secret = read ? vector_set_key(records->set, material) : NULL;
        records->key_in_doubt &= records->error_line != 0;
    }
    if (!has_only_our_fields(records)) {
        records->key_in_doubt = true;
        return false;
    }
    if (record_is_preamble(records)) {
        return true;
    }
    struct vector_case c = {0};
    if (!read_op(records, &c) || !read_scheme(records, &c) || !read_failure(records, &c) ||
        !read_placement(records, &c) || !read_offset(records, &c) || !read_batch(reader, &c) ||
        !read_submission(records, &c) || !record_require(records, FIELD_IN)) {
        return false;
    }
    if ((c.status == CB_OK || c.procedure == PROCEDURE_PKCS1_VERIFY) &&
        !record_require(records, FIELD_OUT)) {
        return false;
    }
    const bool hashes = c.procedure == PROCEDURE_JOB && (op_is_sha(c.op) || op_is_hmac(c.op));
    return choose_key(reader, &c) && read_bytes(reader, FIELD_IV, &c.iv) &&
           read_bytes(reader, FIELD_AAD, &c.aad) && read_bytes(reader, FIELD_TAG, &c.tag) &&
           read_repeating(reader, FIELD_IN, &c.in, hashes ? &c.repeat_to : NULL) &&
           read_bytes(reader, FIELD_OUT, &c.out) && record_add_case(records, &c);
}

void vec_read(struct record_reader *reader) {
    struct vec_reader vec = {.records = reader};
    reader->subject = (struct subject){0}; /* only [Op = ...] counts, whatever the comments say */
    while (records_next(reader)) {
        read_record(&vec);
    }
}
