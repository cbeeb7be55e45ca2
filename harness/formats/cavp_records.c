#include "harness/formats/cavp_records.h"

#include <cipherbed/backend.h>
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

// clang-format off
static const char *const names[FIELD_KINDS] = {
    [FIELD_N] = "n", [FIELD_E] = "e", [FIELD_D] = "d", [FIELD_P] = "p", [FIELD_Q] = "q",
    [FIELD_DP] = "dP", [FIELD_DQ] = "dQ", [FIELD_QINV] = "qInv", [FIELD_SEED] = "Seed",
    [FIELD_KEY] = "Key", [FIELD_COUNT] = "Count", [FIELD_IV] = "IV", [FIELD_AAD] = "AAD",
    [FIELD_TAG] = "Tag", [FIELD_PLAINTEXT] = "Plaintext", [FIELD_CIPHERTEXT] = "Ciphertext",
    [FIELD_FAIL] = "FAIL", [FIELD_LEN] = "Len", [FIELD_MSG] = "Msg", [FIELD_MD] = "MD",
    [FIELD_KLEN] = "Klen", [FIELD_TLEN] = "Tlen", [FIELD_MAC] = "Mac", [FIELD_SHAALG] = "SHAAlg",
    [FIELD_S] = "S", [FIELD_RESULT] = "Result", [FIELD_EM] = "EM", [FIELD_C] = "c", [FIELD_K] = "k",
    [FIELD_CASE] = "Case", [FIELD_SCHEME] = "Scheme", [FIELD_INPLACE] = "InPlace",
    [FIELD_IN] = "In", [FIELD_OUT] = "Out", [FIELD_FAILS] = "Fails", [FIELD_OP] = "Op",
    [FIELD_ENCRYPT] = "ENCRYPT", [FIELD_DECRYPT] = "DECRYPT", [FIELD_L] = "L",
    [FIELD_IVLEN] = "IVlen", [FIELD_PTLEN] = "PTlen", [FIELD_AADLEN] = "AADlen",
    [FIELD_TAGLEN] = "Taglen", [FIELD_OFFSET] = "Offset", [FIELD_BATCH] = "Batch",
    [FIELD_SUBMIT] = "Submit", [FIELD_UNKNOWN] = "",
};
// clang-format on

const char *field_name(enum field field) {
    return names[field];
}

static enum field field_called(const char *name) {
    for (enum field field = 0; field < FIELD_UNKNOWN; field++) {
        if ((name[0] | 0x20) == (names[field][0] | 0x20) && strcasecmp(name, names[field]) == 0) {
            return field;
        }
    }
    if (strcasecmp(name, "PT") == 0) {
        return FIELD_PLAINTEXT;
    }
    return strcasecmp(name, "CT") == 0 ? FIELD_CIPHERTEXT : FIELD_UNKNOWN;
}

bool records_fail(struct record_reader *reader, uint32_t line, const char *format, ...) {
    if (!reader->error_line) {
        reader->error_line = line;
        va_list arguments;
        va_start(arguments, format);
        (void)vsnprintf(reader->error.message, sizeof reader->error.message, format, arguments);
        va_end(arguments);
    }
    return false;
}

void records_recover(struct record_reader *reader) {
    if (reader->error_line) {
        const struct vector_case lost = {.line = reader->error_line,
                                         .last_line = reader->record_last_line,
                                         .group = reader->group};
        vector_set_lose(reader->set, lost, reader->error_line, reader->error.message);
        reader->error_line = 0;
    }
}

/* Makes the line the pending one if it is a section or a field, and otherwise leaves it whole. */
static bool take_line(struct record_reader *reader, char *line) {
    const bool is_section = *line == '[';
    char *equals = strchr(line, '='), *bracket = strrchr(line, ']');
    if (is_section && !bracket) {
        vector_set_note(reader->set, reader->lines.number, "the section has no closing bracket");
    } else if (is_section) {
        *bracket = '\0';
        equals = strchr(line, '=');
    } else if (!equals && strcasecmp(line, "FAIL") != 0) {
        return false;
    }
    line += is_section;
    if (equals) {
        *equals = '\0';
    }
    char *name = text_trim(line);
    enum field field = field_called(name);
    field = field == FIELD_BATCH && (equals || !is_section) ? FIELD_UNKNOWN : field;
    reader->pending_field = field;
    reader->pending_is_section = is_section;
    reader->pending.text = equals && field != FIELD_UNKNOWN ? text_trim(equals + 1) : name;
    reader->pending.line = reader->lines.number;
    return true;
}

static char *line_to_take(struct record_reader *reader) {
    return reader->pending.text ? NULL : text_next_line(&reader->lines);
}

static bool has_words(const char *line) {
    while (*line && !isalnum((unsigned char)*line)) {
        line++;
    }
    return *line != '\0';
}

bool records_read_header(struct record_reader *reader, const char *file_name) {
    const char *title = "";
    uint32_t unknown_fields = 0;
    for (char *line; (line = line_to_take(reader));) {
        if (*line == '#') {
            subject_learn_from_words(&reader->subject, line);
        } else if (!take_line(reader, line)) {
            title = *title ? title : line;
        } else if (reader->pending_field == FIELD_UNKNOWN) {
            reader->pending.text = NULL;
            unknown_fields++;
        }
    }
    reader->unknown_fields = reader->pending.text ? 0 : unknown_fields;
    subject_learn_from_words(&reader->subject, file_name);
    const struct subject *known = &reader->subject;
    if (!known->mode && !known->hash && !known->other_hash) {
        subject_learn_from_words(&reader->subject, title);
    }
    return reader->pending.text != NULL;
}

/* Whether a word of the line is two or more hex digits. */
static bool has_hex(const char *line) {
    for (size_t len; *line; line += len + strspn(line + len, " \t:")) {
        len = strcspn(line, " \t:");
        if (len > 1 && strspn(line, "0123456789abcdefABCDEFx") >= len) {
            return true;
        }
    }
    return false;
}

/* A line with no "=" that holds a value stands in for its field, so that the right case is lost. */
static void take_stray_line(struct record_reader *reader, char *line) {
    static char no_value[] = "?";
    char text[100];
    (void)snprintf(text, sizeof text, "expected \"name = value\" or \"[section]\", not \"%.40s\"",
                   line);
    const size_t word = strcspn(line, " \t:");
    const bool holds_value = has_hex(line), goes_on = line[word];
    line[word] = '\0';
    const enum field field = goes_on ? field_called(line) : FIELD_UNKNOWN;
    if (!holds_value && field == FIELD_UNKNOWN) {
        vector_set_note(reader->set, reader->lines.number, text);
        return;
    }
    reader->pending_field = field;
    reader->pending_is_section = false;
    reader->pending = (struct value){no_value, reader->lines.number};
    reader->pending_flaw = arena_printf(&reader->set->arena, "%s", text);
}

static bool read_ahead(struct record_reader *reader) {
    for (char *line; (line = line_to_take(reader));) {
        /* NIST's own files have stray lines of punctuation. */
        if (*line != '#' && !take_line(reader, line) && has_words(line) && !reader->subject.other) {
            take_stray_line(reader, line);
        }
    }
    return reader->pending.text != NULL;
}

static bool starts_another(const struct record_reader *reader, enum field field) {
    if (field == FIELD_UNKNOWN) {
        return false;
    }
    if (field == FIELD_COUNT || field == FIELD_CASE || record_has(reader, field)) {
        return true;
    }
    if (field <= FIELD_KEY && (record_has(reader, FIELD_OUT) || record_has(reader, FIELD_FAILS))) {
        return true;
    }
    if (field == FIELD_N && record_has(reader, FIELD_MSG) && reader->set->is_request) {
        return true;
    }
    return field < FIELD_KEY && (record_has(reader, FIELD_S) || record_has(reader, FIELD_RESULT) ||
                                 record_has(reader, FIELD_MD));
}

static void enter_section(struct record_reader *reader) {
    const enum field field = reader->pending_field;
    if (field == FIELD_ENCRYPT || field == FIELD_DECRYPT) {
        reader->section[FIELD_ENCRYPT].text = reader->section[FIELD_DECRYPT].text = NULL;
    }
    reader->section[FIELD_BATCH].text = NULL;
    reader->section[field] = reader->pending;
    reader->group++;
}

static void take_numbers(struct record_reader *reader) {
    cb_key_material *key = &reader->numbers;
    cb_bytes *const numbers[] = {&key->n, &key->e,  &key->d,  &key->p,
                                 &key->q, &key->dp, &key->dq, &key->qinv};
    if (record_has(reader, FIELD_N)) {
        *key = (cb_key_material){0};
        reader->key_in_doubt &= reader->error_line != 0;
    }
    bool changed = false;
    for (enum field field = FIELD_N; field <= FIELD_QINV; field++) {
        if (record_has(reader, field)) {
            changed = true;
            reader->key_in_doubt |=
                !record_hex(reader, field, HEX_NUMBER, numbers[field - FIELD_N]);
        }
    }
    if (changed) {
        reader->private_key = vector_set_key(reader->set, *key);
        key->n = reader->private_key->n;
        reader->public_key =
            vector_set_key(reader->set, (cb_key_material){.n = key->n, .e = key->e});
    }
}

bool records_next(struct record_reader *reader) {
    records_recover(reader);
    memset(reader->record, 0, sizeof reader->record);
    reader->record_line = 0;
    for (; read_ahead(reader); reader->pending.text = NULL) {
        const enum field field = reader->pending_field;
        if (reader->record_line && (reader->pending_is_section || starts_another(reader, field))) {
            break;
        }
        reader->unknown_fields += !reader->pending_is_section && field == FIELD_UNKNOWN;
        if (reader->pending_flaw) {
            records_fail(reader, reader->pending.line, "%s", reader->pending_flaw);
            reader->key_in_doubt |= field == FIELD_UNKNOWN;
            reader->pending_flaw = NULL;
        }
        if (reader->pending_is_section) {
            enter_section(reader);
        } else if (!record_has(reader, field)) {
            reader->record[field] = reader->pending;
            reader->record_line = reader->record_line ? reader->record_line : reader->pending.line;
            reader->record_last_line = reader->pending.line;
        }
    }
    if (!reader->record_line || reader->subject.other) {
        return reader->record_line != 0;
    }
    const bool asks_for_chain = reader->set->is_request && record_has(reader, FIELD_SEED);
    if (!reader->pending.text && record_is_preamble(reader) && !asks_for_chain) {
        records_fail(reader, reader->lines.number, "the file ends where a case should be");
    }
    take_numbers(reader);
    return true;
}

bool record_is_preamble(const struct record_reader *reader) {
    for (enum field field = FIELD_KEY + 1; field < FIELD_UNKNOWN; field++) {
        if (record_has(reader, field)) {
            return false;
        }
    }
    return true;
}

bool record_require(struct record_reader *reader, enum field field) {
    return record_has(reader, field) ||
           records_fail(reader, reader->record_line, "the case has no %s", names[field]);
}

bool record_hex(struct record_reader *reader, enum field field, enum hex_kind kind,
                cb_bytes *bytes) {
    const struct value value = reader->record[field];
    if (!value.text) {
        return record_require(reader, field);
    }
    cb_error error;
    return hex_decode(&reader->set->arena, value.text, strlen(value.text), kind, bytes, &error) ||
           records_fail(reader, value.line, "%s: %s", names[field], error.message);
}

bool record_decimal(struct record_reader *reader, struct value value, uint64_t *number) {
    const size_t digits = strspn(value.text, "0123456789");
    *number = strtoull(value.text, NULL, 10);
    return (digits > 0 && digits < 19 && !value.text[digits]) ||
           records_fail(reader, value.line, "expected a decimal number, not \"%.40s\"", value.text);
}

bool record_add_case(struct record_reader *reader, struct vector_case *added) {
    struct arena *arena = &reader->set->arena;
    added->line = reader->record_line;
    added->last_line = reader->record_last_line;
    added->group = reader->group;
    if (record_has(reader, FIELD_CASE)) {
        added->name = arena_printf(arena, "%.200s", reader->record[FIELD_CASE].text);
    } else if (record_has(reader, FIELD_COUNT)) {
        added->name = arena_printf(arena, "Count = %.20s", reader->record[FIELD_COUNT].text);
    }
    if (added->in_doubt && reader->set->is_request) {
        records_fail(reader, added->line, "an earlier odd line leaves the key in doubt");
    }
    cb_error error;
    return !reader->error_line && (vector_set_add(reader->set, added, &error) ||
                                   records_fail(reader, added->line, "%s", error.message));
}
