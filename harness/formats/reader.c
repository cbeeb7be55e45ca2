#include "harness/formats/reader.h"

#include <ctype.h>
#include <fnmatch.h>
#include <search.h>
#include <stdlib.h>

#include "harness/util/file.h"

#define HAS_ITS_ANSWER "the case already has its answer; `cipherbed check` reads a response"
#define FIRST_OF(names) (int)strcspn(names, "|"), names

bool name_matches(const char *names, const char *name) {
    for (const char *end; *names; names = end + (*end == '|')) {
        for (end = names; *end && *end != '|'; end++) {
        }
        if (*names == '?' || *names == '*' || (*names | 0x20) == (*name | 0x20)) {
            char pattern[MAX_ALGORITHM_NAME];
            *(char *)mempcpy(pattern, names, (size_t)(end - names)) = '\0';
            if (fnmatch(pattern, name, FNM_CASEFOLD) == 0) {
                return true;
            }
        }
    }
    return false;
}

void append_name(char name[MAX_ALGORITHM_NAME], const char *text) {
    size_t len = strlen(name);
    for (; *text && len < MAX_ALGORITHM_NAME - 2; text++) {
        name[len] = *text;
        len += isalnum((unsigned char)*text) != 0;
    }
    name[len] = '\0';
}

static struct value *find(struct reader *r, const char *names, bool unused) {
    for (struct value *value = r->values; value < r->values + r->count; value++) {
        if (!(unused && value->used) && name_matches(names, value->name)) {
            return value;
        }
    }
    return NULL;
}

struct value *reader_find(struct reader *r, const char *names) {
    return find(r, names, false);
}

bool reader_says(struct reader *r, const char *names, const char *words) {
    const struct value *value = reader_find(r, names);
    return value && name_matches(words, value->text);
}

struct value *take_value(struct reader *r, const char *names) {
    struct value *value = find(r, names, r->format == FORMAT_STANZAS);
    if (value) {
        value->used = true;
    }
    return value;
}

const char *take_text(struct reader *r, const char *names) {
    const struct value *value = take_value(r, names);
    return value ? value->text : "";
}

bool take_word(struct reader *r, const char *names, const char *words) {
    return reader_says(r, names, words) && take_value(r, names);
}

uint64_t take_count(struct reader *r, const char *names, uint64_t otherwise) {
    const struct value *value = take_value(r, names);
    const size_t digits = value ? strspn(value->text, "0123456789") : 0;
    if (digits > 0 && digits < 19 && !value->text[digits]) {
        return strtoull(value->text, NULL, 10);
    }
    if (value) {
        reader_fail(r, value->line, "%.40s: expected a decimal number, not \"%.40s\"", value->name,
                    value->text);
    }
    return otherwise;
}

uint64_t take_length(struct reader *r, const char *names, uint64_t otherwise) {
    const uint64_t bits = take_count(r, names, 8 * otherwise);
    if (bits % 8) {
        reader_skip(r, "a length is not whole bytes");
    }
    return bits / 8;
}

static cb_bytes unquote(struct arena *arena, const char *text, size_t len) {
    uint8_t *bytes = arena_alloc(arena, len, 1), *end = bytes;
    for (size_t i = 1; i + 1 < len; i++) {
        const bool is_newline = text[i] == '\\' && text[i + 1] == 'n';
        *end++ = is_newline ? '\n' : (uint8_t)text[i];
        i += is_newline;
    }
    return (cb_bytes){bytes, (uint64_t)(end - bytes)};
}

static cb_bytes take_hex(struct reader *r, const char *names, enum hex_kind kind) {
    const struct value *value = take_value(r, names);
    const size_t len = value ? strlen(value->text) : 0;
    cb_bytes bytes = {(const uint8_t *)"", 0};
    cb_error error = {.message = "it is not a string of hex"};
    if (!value) {
        reader_fail(r, r->line, "the case has no %.*s", FIRST_OF(names));
    } else if (r->format == FORMAT_STANZAS && kind == HEX_BYTES && len > 1 && *value->text == '"' &&
               value->text[len - 1] == '"') {
        bytes = unquote(r->arena, value->text, len);
    } else if (value->json || !hex_decode(r->arena, value->text, len, kind, &bytes, &error)) {
        reader_fail(r, value->line, "%.40s: %s", value->name, error.message);
    }
    return bytes;
}

cb_bytes take_bytes(struct reader *r, const char *names) {
    return take_hex(r, names, HEX_BYTES);
}

cb_bytes take_number(struct reader *r, const char *names) {
    return take_hex(r, names, HEX_NUMBER);
}

/* Leading zeros may be left out, but this many are missing only from a value cut short. */
cb_bytes take_block(struct reader *r, const char *names, size_t len) {
    const cb_bytes block = take_number(r, names);
    if (r->format == FORMAT_CAVP && reader_is_fine(r) && block.len + 8 < len && !*r->lines.rest &&
        reader_find(r, names)->line == r->lines.number) {
        reader_fail(r, r->lines.number, "%.*s is cut off", FIRST_OF(names));
    }
    return block;
}

/* A declared length exposes a file that was cut off. */
cb_bytes take_sized(struct reader *r, const char *names, const char *bits_names) {
    const struct value *declared = reader_find(r, bits_names);
    const uint64_t len = declared ? take_length(r, bits_names, 0) : 0;
    cb_bytes bytes = take_bytes(r, names);
    if (declared && len == 0 && bytes.len == 1 && bytes.data[0] == 0) {
        bytes.len = 0; /* NIST writes an empty message as 00 */
    }
    if (declared && bytes.len != len && reader_is_fine(r)) {
        reader_fail(r, reader_find(r, names)->line, "%.*s has %llu bits, but %s is %s",
                    FIRST_OF(names), 8ULL * bytes.len, declared->name, declared->text);
    }
    return bytes;
}

cb_bytes take_joined(struct reader *r, const char *names, bool needed) {
    cb_bytes parts[MAX_VALUES];
    size_t count = 0, len = 0;
    while ((needed && count == 0) || find(r, names, true)) {
        parts[count] = take_bytes(r, names);
        len += parts[count++].len;
    }
    uint8_t *whole = arena_alloc(r->arena, len, 1), *end = whole;
    for (size_t i = 0; i < count; i++) {
        end = mempcpy(end, parts[i].data, parts[i].len);
    }
    return (cb_bytes){whole, len};
}

void take_answer(struct reader *r, size_t field, const char *names, const char *bits_names) {
    if (!r->set->is_request) {
        r->c.job.fields[field] = r->c.status ? (cb_bytes){0} : take_sized(r, names, bits_names);
        return;
    }
    r->question.names[field] = arena_printf(r->arena, "%.*s", FIRST_OF(names));
    if (r->format == FORMAT_CAVP && (reader_find(r, names) || reader_find(r, "FAIL"))) {
        reader_fail(r, r->line, HAS_ITS_ANSWER);
    }
}

bool take_failure(struct reader *r) {
    const bool must_fail = r->must_fail && !r->set->is_request;
    r->must_fail = false;
    return must_fail;
}

bool take_verdict(struct reader *r) {
    const struct value *result = r->format == FORMAT_CAVP ? take_value(r, "Result") : NULL;
    if (r->set->is_request) {
        r->question = (struct question){.accepted = "Result = P", .refused = "Result = F"};
        return result && reader_fail(r, r->line, HAS_ITS_ANSWER);
    }
    if (r->format != FORMAT_CAVP) {
        return reader_says(r, "testPassed", "true|false")
                   ? take_failure(r)
                   : reader_fail(r, r->line, "testPassed is neither true nor false");
    }
    return result && name_matches("P*|F*", result->text)
               ? name_matches("F*", result->text)
               : reader_fail(r, result ? result->line : r->line,
                             "the case has no Result of P or F");
}

void read_vec_failure(struct reader *r, uint32_t status) {
    r->c.status = take_word(r, "Fails", status == CB_REJECTED ? "rejection" : "authentication")
                      ? (cb_status)status
                      : CB_OK;
}

bool reader_is_fine(const struct reader *r) {
    return !r->error_line && !r->c.skip;
}

bool reader_fail(struct reader *r, uint32_t line, const char *format, ...) {
    if (reader_is_fine(r)) {
        char *message = r->error.message;
        const bool in_json = r->format == FORMAT_ACVP || r->format == FORMAT_WYCHEPROOF;
        const int used = in_json ? snprintf(message, 100, "%.40s: ", r->name) : 0;
        va_list arguments;
        va_start(arguments, format);
        (void)vsnprintf(message + used, sizeof r->error.message - (size_t)used, format, arguments);
        va_end(arguments);
        r->error_line = line;
    }
    return false;
}

bool reader_skip(struct reader *r, const char *format, ...) {
    if (r->format == FORMAT_STANZAS) {
        r->error_line = 0; /* a stanza that is out of scope need not have our values */
    }
    if (reader_is_fine(r)) {
        char reason[200];
        va_list arguments;
        va_start(arguments, format);
        (void)vsnprintf(reason, sizeof reason, format, arguments);
        va_end(arguments);
        r->c.skip = arena_printf(r->arena, "%s", reason);
    }
    return false;
}

void reader_note(struct reader *r, uint32_t line, const char *text) {
    if (r->set->note_count++ < MAX_NOTES) {
        r->set->notes[r->set->note_count - 1] =
            (struct note){line, arena_printf(r->arena, "%s", text)};
    }
}

void subject_learn_from_ops(struct reader *r) {
    uint32_t only[2] = {0};
    for (size_t i = 0; i < r->op_count; i++) {
        char name[CB_OP_NAME_SIZE];
        struct subject named = {0};
        r->catalogue->learn(&named, cb_op_name(r->ops[i], name));
        const uint32_t found[2] = {named.cipher, named.hash};
        for (size_t kind = 0; kind < 2; kind++) {
            only[kind] = !only[kind]                                ? found[kind]
                         : found[kind] && found[kind] != only[kind] ? UINT32_MAX
                                                                    : only[kind];
        }
    }
    if (!r->subject.cipher && only[0] != UINT32_MAX) {
        r->subject.cipher = only[0];
    }
    if (!r->subject.hash && !r->subject.other_hash && only[1] != UINT32_MAX) {
        r->subject.hash = only[1];
    }
}

bool reader_dispatch(struct reader *r) {
    const struct layout *found = NULL;
    const bool is_titled = r->format == FORMAT_CAVP && reader_find(r, TITLE);
    for (const struct layout *const *family = r->catalogue->layouts; *family; family++) {
        for (const struct layout *layout = *family; layout->names; layout++) {
            if ((layout->format == r->format ||
                 (layout->format == FORMAT_TITLED_CAVP && is_titled)) &&
                (r->format == FORMAT_CAVP ? reader_find(r, layout->names) != NULL
                                          : name_matches(layout->names, r->algorithm))) {
                found = layout;
                break;
            }
        }
    }
    if (found) {
        found->read(r, found->argument);
    }
    return found;
}

static int by_content(const void *left, const void *right) {
    for (size_t part = 0; part < CB_KEY_PARTS; part++) {
        const cb_bytes a = *key_part(left, part), b = *key_part(right, part);
        if (!bytes_equal(a, b)) {
            return a.len == b.len ? memcmp(a.data, b.data, a.len) : a.len < b.len ? -1 : 1;
        }
    }
    return 0;
}

static void check_length(struct reader *r, const cb_field *field, uint64_t len) {
    cb_error error;
    if (!field_fits(field, len) && field_refuse(r->c.op, field, len, &error)) {
        reader_fail(r, r->line, "%s", error.message);
    }
}

/* Equal keys become one, so that a batch prepares each once. */
static const cb_key_material *checked_key(struct reader *r, const cb_description *d) {
    cb_key_material key = key_for(d->key, &r->key);
    if (d->key[KEY_SECRET].name && !key.secret.data) {
        reader_fail(r, r->line, "the case has no key");
    }
    for (size_t part = 0; part < CB_KEY_PARTS; part++) {
        const cb_bytes given = *key_part(&key, part);
        check_length(r, &d->key[part],
                     part == KEY_SECRET ? given.len : significant_bytes(given).len);
    }
    void *const *found = tfind(&key, &r->keys, by_content);
    found = found ? found : tsearch(arena_copy(r->arena, &key, sizeof key), &r->keys, by_content);
    if (!found) {
        out_of_memory();
    }
    return *found;
}

static void check_fields(struct reader *r, const cb_description *d) {
    const struct vector_case *c = &r->c;
    for (size_t i = 0; i < d->field_count && c->status != CB_BAD_LENGTH; i++) {
        const uint64_t given = c->job.fields[i].len, len = job_length(d, &c->job, i);
        const bool is_given =
            c->status == CB_OK && !c->decode && !c->is_status_only && !r->set->is_request;
        check_length(r, &d->fields[i], len);
        if (is_written(&d->fields[i]) &&
            (c->is_truncated ? given == 0 || given > len : is_given && given != len)) {
            reader_fail(r, r->line, "the expected %s has %llu bytes, not %llu", d->fields[i].noun,
                        (unsigned long long)given, (unsigned long long)len);
        }
    }
}

static void append_case(struct vector_set *set, struct vector_case added) {
    set->cases = grow(set->cases, set->count, sizeof *set->cases);
    set->cases[set->count++] = added;
}

void reader_add(struct reader *r) {
    struct vector_case c = r->c;
    const cb_description d = describe(c.op);
    if (reader_is_fine(r)) {
        c.job.key = takes_key(d.key) && !r->question.make_key ? checked_key(r, &d) : NULL;
        check_fields(r, &d);
    }
    if (r->set->is_request && c.in_doubt) {
        reader_fail(r, r->line, "an earlier odd line leaves the key in doubt");
    }
    c.question = r->set->is_request ? arena_copy(r->arena, &r->question, sizeof r->question) : NULL;
    c.name = c.name ? arena_printf(r->arena, "%s%s", r->name, c.name) : r->name;
    c.line = r->line;
    c.last_line = r->last_line;
    c.group = r->group;
    append_case(r->set, c);
}

void reader_finish(struct reader *r) {
    struct vector_set *set = r->set;
    if (r->c.op || r->c.skip) {
        reader_add(r);
    }
    if (r->error_line) {
        if (set->lost++ == 0) {
            set->first_loss =
                (struct note){r->error_line, arena_printf(r->arena, "%s", r->error.message)};
        }
        reader_note(r, r->error_line, r->error.message);
        set->count = r->first_case;
        append_case(set, (struct vector_case){.line = r->error_line,
                                              .last_line = r->last_line,
                                              .group = r->group,
                                              .skip = "malformed, as the note on its line says"});
    }
    r->first_case = set->count;
    r->c = (struct vector_case){0};
    r->question = (struct question){0};
    r->key = r->format <= FORMAT_CAVP ? r->key : (cb_key_material){0};
    r->error_line = 0;
}

char *vector_text(const char *path, cb_error *error) {
    size_t len;
    char *text = text_read(path, MAX_INPUT_FILE_BYTES, &len, error);
    for (size_t i = 0; text && i < len; i++) {
        if (!text[i]) {
            text[i] = '?'; /* which spoils its own line, and does not end the text */
        }
    }
    return text;
}
