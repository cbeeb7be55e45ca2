#include "harness/formats/stanzas.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "harness/formats/libcrypto.h"
#include "harness/formats/vector_readers.h"

#define MAX_NAME 40
#define MAX_DECIMAL_DIGITS 5000

/* Botan ends a case at its result, and lets a key and a message serve the cases that follow. */
#define BOTAN_RESULTS "Out|Output|Digest|Signature|InvalidSignature"
#define BOTAN_KEPT "N|E|P|Q|Msg"

bool name_matches(const char *names, const char *name) {
    for (size_t len; *names; names += len + (names[len] == '|')) {
        char pattern[64];
        len = strcspn(names, "|");
        if (strchr("?*", *names) || (*names | 0x20) == (*name | 0x20)) {
            *(char *)mempcpy(pattern, names, len) = '\0';
            if (fnmatch(pattern, name, FNM_CASEFOLD) == 0) {
                return true;
            }
        }
    }
    return false;
}

/* The first name that belongs to only one family of layouts decides. A title may say "Cipher:", so
 * that one counts only once a key follows. */
bool stanzas_recognise(const char *text) {
    bool names_cipher = false, has_exponent = false;
    for (; *(text += strspn(text, " \t\n")); text += strcspn(text, "\n")) {
        char name[MAX_NAME + 1];
        const size_t len = strcspn(text, "=:] \t\n");
        const char after = text[len + strspn(text + len, " \t")];
        if (*text == '#' || len > MAX_NAME || !after || !strchr("=:]", after)) {
            continue;
        }
        *(char *)mempcpy(name, text, len) = '\0';
        if (*name == '[' ? after == '=' || name_matches("?ENCRYPT|?DECRYPT", name)
                         : after == '=' && name_matches("Count|?len|Len|SHAAlg|EM|Case", name)) {
            return false;
        }
        if (name_matches("In|Nonce", name) ||
            (after == '=' &&
             name_matches("Input|Out|Output|*Signature|PrivateKey|PublicKey|PKCS8|ModExp", name))) {
            return true;
        }
        if ((names_cipher && name_matches("Key", name)) ||
            (has_exponent && name_matches("Ciphertext", name))) {
            return true;
        }
        names_cipher |= name_matches("Cipher|Mode", name);
        has_exponent |= name_matches("E", name);
    }
    return false;
}

static struct stanza_field *find(const struct stanza *stanza, const char *names, bool unused) {
    for (size_t i = 0; i < stanza->count; i++) {
        if (!(unused && stanza->fields[i].used) && name_matches(names, stanza->fields[i].name)) {
            return (struct stanza_field *)&stanza->fields[i];
        }
    }
    return NULL;
}

bool stanza_has(const struct stanza *stanza, const char *names) {
    return find(stanza, names, false) != NULL;
}

/* Puts the lines of the block back together. */
static char *take_pem(struct text_lines *lines, char *block) {
    for (char *end = strchr(block, '\0'), *line; (line = text_next_line(lines));) {
        *end++ = '\n';
        end = strchr(memmove(end, line, strlen(line) + 1), '\0');
        if (end[-1] == '-') {
            break;
        }
    }
    return block;
}

/* A section's name is "[". A line with no value, such as BoringSSL's flags, has an empty one. */
static struct stanza_field field_of(struct text_lines *lines, char *line) {
    const uint32_t number = lines->number;
    if (*line == '[') {
        line[strcspn(line, "]")] = '\0';
        return (struct stanza_field){"[", {line + 1, number}, false};
    }
    if (strncasecmp(line, "-----BEGIN ", strlen("-----BEGIN ")) == 0) {
        return (struct stanza_field){"PEM", {take_pem(lines, line), number}, false};
    }
    char *sign = line + strcspn(line, "=:"), *value = *sign ? text_trim(sign + 1) : sign;
    *sign = '\0';
    return (struct stanza_field){text_trim(line), {value, number}, false};
}

/* Sets `*after_blank` if a blank line comes first. */
static bool read_ahead(struct stanza *stanza, bool *after_blank) {
    struct text_lines *lines = &stanza->records->lines;
    *after_blank = false;
    while (!stanza->pending.name) {
        const uint32_t last = lines->number;
        char *line = text_next_line(lines);
        if (!line) {
            return false;
        }
        *after_blank |= lines->number > last + 1;
        if (*line == '#') {
            continue;
        }
        if ((*after_blank || !stanza->records->record_line) && !strpbrk(line, "[=:-0123456789")) {
            vector_set_note(stanza->records->set, lines->number, "the line belongs to no case");
        } else {
            stanza->pending = field_of(lines, line);
        }
    }
    return true;
}

/* The place of an earlier field with the name of the pending one, or the count. */
static size_t place_of_pending(const struct stanza *stanza) {
    size_t place = 0;
    while (place < stanza->count &&
           strcasecmp(stanza->fields[place].name, stanza->pending.name) != 0) {
        place++;
    }
    return place;
}

static bool ends_before_pending(const struct stanza *stanza, bool after_blank) {
    const size_t place = place_of_pending(stanza);
    if (!stanza->section) {
        return after_blank || place == 0;
    }
    const bool repeats = place < stanza->count && !stanza->fields[place].used;
    return repeats ||
           (after_blank && (stanza_has(stanza, BOTAN_RESULTS) ||
                            (find(stanza, "Msg", true) && stanza_has(stanza, "Ciphertext"))));
}

/* What Botan keeps counts as used, until stanza_next has read the new fields. */
static void forget(struct stanza *stanza) {
    size_t kept = 0;
    for (size_t i = 0; i < stanza->count && stanza->section; i++) {
        if (name_matches(BOTAN_KEPT, stanza->fields[i].name)) {
            stanza->fields[kept] = stanza->fields[i];
            stanza->fields[kept++].used = true;
        }
    }
    stanza->count = kept;
}

bool stanza_next(struct stanza *stanza) {
    struct record_reader *records = stanza->records;
    records_recover(records);
    forget(stanza);
    records->record_line = 0;
    for (bool after_blank; read_ahead(stanza, &after_blank); stanza->pending.name = NULL) {
        const struct stanza_field *next = &stanza->pending;
        const bool is_section = *next->name == '[';
        if (records->record_line && (is_section || ends_before_pending(stanza, after_blank))) {
            break;
        }
        const size_t place = stanza->section ? place_of_pending(stanza) : stanza->count;
        if (is_section) {
            stanza->section = next->value.text;
            stanza->count = 0;
            records->key_in_doubt = false;
            records->group++;
        } else if (name_matches("Title", next->name)) {
            records->group++;
        } else if (place == MAX_STANZA_FIELDS) {
            records_fail(records, next->value.line, "the case has too many fields");
        } else {
            stanza->fields[place] = *next;
            stanza->count += place == stanza->count;
            records->record_line = records->record_line ? records->record_line : next->value.line;
        }
    }
    for (size_t i = 0; i < stanza->count; i++) {
        stanza->fields[i].used = false;
    }
    return records->record_line != 0;
}

struct stanza_field *stanza_take(struct stanza *stanza, const char *names) {
    struct stanza_field *field = find(stanza, names, true);
    if (field) {
        field->used = true;
    }
    return field;
}

const char *stanza_text(struct stanza *stanza, const char *names) {
    const struct stanza_field *field = stanza_take(stanza, names);
    return field ? field->value.text : "";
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

static cb_bytes decode(struct stanza *stanza, const char *names, enum hex_kind kind) {
    struct record_reader *records = stanza->records;
    struct arena *arena = &records->set->arena;
    const struct stanza_field *field = stanza_take(stanza, names);
    cb_bytes bytes = {(const uint8_t *)"", 0};
    if (!field) {
        records_fail(records, records->record_line, "the case has no %.*s",
                     (int)strcspn(names, "|"), names);
        return bytes;
    }
    const char *text = field->value.text;
    const size_t len = strlen(text);
    cb_error error = {.message = "expected a decimal number, or hex after 0x"};
    if (kind == HEX_BYTES && len > 1 && *text == '"' && text[len - 1] == '"') {
        return unquote(arena, text, len);
    }
    const bool is_decimal =
        kind == HEX_NUMBER && stanza->section && strncasecmp(text, "0x", 2) != 0;
    if (is_decimal && len > 0 && len < MAX_DECIMAL_DIGITS && strspn(text, "0123456789") == len) {
        return libcrypto_decimal(arena, text);
    }
    if (is_decimal || !hex_decode(arena, text, len, kind, &bytes, &error)) {
        records_fail(records, field->value.line, "%.40s: %s", field->name, error.message);
    }
    return bytes;
}

cb_bytes stanza_bytes(struct stanza *stanza, const char *names) {
    return decode(stanza, names, HEX_BYTES);
}

cb_bytes stanza_number(struct stanza *stanza, const char *names) {
    return significant_bytes(decode(stanza, names, HEX_NUMBER));
}
