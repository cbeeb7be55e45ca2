/* The syntax that NIST's CAVP files and our .vec files share: a header, [sections], and records of
 * "name = value" lines. Blank lines mean nothing: a record ends where the next one shows itself. */
#ifndef HARNESS_FORMATS_CAVP_RECORDS_H
#define HARNESS_FORMATS_CAVP_RECORDS_H

#include "harness/formats/vector_case.h"
#include "harness/formats/vector_subject.h"
#include "harness/util/text.h"

// clang-format off
enum field {
    /* These outlive their record. */
    FIELD_N, FIELD_E, FIELD_D, FIELD_P, FIELD_Q, FIELD_DP, FIELD_DQ, FIELD_QINV, FIELD_SEED,
    FIELD_KEY,
    /* NIST's */
    FIELD_COUNT, FIELD_IV, FIELD_AAD, FIELD_TAG, FIELD_PLAINTEXT, FIELD_CIPHERTEXT, FIELD_FAIL,
    FIELD_LEN, FIELD_MSG, FIELD_MD, FIELD_KLEN, FIELD_TLEN, FIELD_MAC, FIELD_SHAALG, FIELD_S,
    FIELD_RESULT, FIELD_EM, FIELD_C, FIELD_K,
    /* Ours */
    FIELD_CASE, FIELD_SCHEME, FIELD_INPLACE, FIELD_OFFSET, FIELD_SUBMIT, FIELD_IN, FIELD_OUT,
    FIELD_FAILS,
    /* In sections */
    FIELD_OP, FIELD_BATCH, FIELD_ENCRYPT, FIELD_DECRYPT, FIELD_L, FIELD_IVLEN, FIELD_PTLEN, FIELD_AADLEN,
    FIELD_TAGLEN,
    FIELD_UNKNOWN, /* holds the name of the record's first field that is none of these */
    FIELD_KINDS
};
// clang-format on

struct value {
    char *text; /* NULL if absent */
    uint32_t line;
};

/* Set `lines` and `set`, and zero the rest. */
struct record_reader {
    struct text_lines lines;
    struct vector_set *set;
    struct subject subject;

    struct value record[FIELD_KINDS];
    struct value section[FIELD_KINDS];
    uint32_t record_line, record_last_line;
    uint32_t group;
    uint32_t unknown_fields;                         /* so far */
    cb_key_material numbers;                         /* those in force */
    const cb_key_material *private_key, *public_key; /* made of them; NULL before any */

    enum field pending_field; /* read ahead: the start of the next record or section */
    struct value pending;
    bool pending_is_section;
    const char *pending_flaw; /* or NULL */
    bool key_in_doubt; /* an odd line may have been meant to change the key or seed in force */

    uint32_t error_line; /* not 0 after a failure, until records_recover */
    cb_error error;
};

/* Reads up to the first section or field, and learns the subject from comments, then from the
 * file's name, then from any title. False if the text has neither sections nor fields. */
bool records_read_header(struct record_reader *reader, const char *file_name);

/* Recovers from the last record's failure, if any, and reads the next; false at the end. Takes in
 * any numbers that the record gives. The record may have failed already. */
bool records_next(struct record_reader *reader);

/* After a failure, counts the record as a malformed case, so that reading can go on. */
void records_recover(struct record_reader *reader);

/* Whether the record only gives a key or a seed for those that follow. */
bool record_is_preamble(const struct record_reader *reader);

static inline bool record_has(const struct record_reader *reader, enum field field) {
    return reader->record[field].text != NULL;
}

const char *field_name(enum field field);

/* All of these return false after a failure, and only the first failure is kept. */
__attribute__((format(printf, 3, 4))) bool records_fail(struct record_reader *reader, uint32_t line,
                                                        const char *format, ...);
bool record_require(struct record_reader *reader, enum field field);
bool record_hex(struct record_reader *reader, enum field field, enum hex_kind kind,
                cb_bytes *bytes);
bool record_decimal(struct record_reader *reader, struct value value, uint64_t *number);

/* Gives the case the record's line, group and name, and adds it unless the record has failed. */
bool record_add_case(struct record_reader *reader, struct vector_case *added);

#endif
