/* A stanza is the lines of one test, each "name = value" or "name: value", up to a blank line. Its
 * first value, or Botan's section, names the algorithm. A value that its layout leaves unused might
 * change the answer, so it costs the case. */
#include <strings.h>

#include "harness/formats/syntax.h"

#define MAX_NAME 40

/* Botan ends a test at its result, and lets a key and a message serve those that follow. */
#define BOTAN_RESULTS "Out|Output|Digest|Signature|InvalidSignature"
#define BOTAN_KEPT "N|E|P|Q|Msg"

#define CONDITIONS "Availablein|FIPSversion|Securitycheck|Unapproved"
#define NO_BEARING CONDITIONS "|NextIV|SetTagLate|BlockSize|OutputSize|Reason|NO_SEAL|NoReinit"
#define OUT_OF_SCOPE "Seek|Seed|KeyBits|Padding|TLS*|Ctrl*|Check*|DerivePeer|TAG_LEN|Iterations"

/* The first name that belongs to only one family of layouts decides. A title may say "Cipher:", so
 * that one counts only once a key follows. */
bool stanzas_recognise(const struct reader *r) {
    const char *text = r->lines.rest;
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
                         : after == '=' && name_matches(r->catalogue->only_in_records, name)) {
            return false;
        }
        if (name_matches("In|Nonce", name) ||
            (after == '=' && name_matches(r->catalogue->only_in_stanzas, name))) {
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

/* A section's name is "[", and a PEM block's is PEM. BoringSSL's flags have an empty value. */
static struct value value_of(struct text_lines *lines, char *line) {
    const uint32_t number = lines->number;
    if (*line == '[') {
        line[strcspn(line, "]")] = '\0';
        return (struct value){"[", line + 1, .line = number};
    }
    if (strncasecmp(line, "-----BEGIN ", strlen("-----BEGIN ")) == 0) {
        return (struct value){"PEM", take_pem(lines, line), .line = number};
    }
    char *sign = line + strcspn(line, "=:"), *value = *sign ? text_trim(sign + 1) : sign;
    *sign = '\0';
    return (struct value){text_trim(line), value, .line = number};
}

/* Sets `*after_blank` if a blank line comes first. */
static bool read_ahead(struct reader *r, struct value *next, bool *after_blank) {
    for (*after_blank = false; !next->name;) {
        const uint32_t last = r->lines.number;
        char *line = text_next_line(&r->lines);
        if (!line) {
            return false;
        }
        *after_blank |= r->lines.number > last + 1;
        if (*line != '#' && (*after_blank || !r->line) && !strpbrk(line, "[=:-0123456789")) {
            reader_note(r, r->lines.number, "the line belongs to no case");
        } else if (*line != '#') {
            *next = value_of(&r->lines, line);
        }
    }
    return true;
}

/* The place of an earlier value with this name, or the count. */
static size_t place_of(const struct reader *r, const char *name) {
    size_t place = 0;
    while (place < r->count && strcasecmp(r->values[place].name, name) != 0) {
        place++;
    }
    return place;
}

static bool ends_before(struct reader *r, const char *name, bool after_blank) {
    const size_t place = place_of(r, name);
    if (!r->section) {
        return after_blank || place == 0;
    }
    const struct value *message = reader_find(r, "Msg");
    return (place < r->count && !r->values[place].used) ||
           (after_blank && (reader_find(r, BOTAN_RESULTS) ||
                            (message && !message->used && reader_find(r, "Ciphertext"))));
}

static bool read_stanza(struct reader *r, struct value *next) {
    size_t kept = 0; /* what Botan keeps counts as used, until the new values have been read */
    for (size_t i = 0; i < r->count && r->section; i++) {
        r->values[kept] = r->values[i];
        r->values[kept].used = true;
        kept += name_matches(BOTAN_KEPT, r->values[i].name);
    }
    r->count = kept;
    r->line = 0;
    for (bool after_blank; read_ahead(r, next, &after_blank); next->name = NULL) {
        const bool is_section = *next->name == '[';
        if (r->line && (is_section || ends_before(r, next->name, after_blank))) {
            break;
        }
        const size_t place = r->section ? place_of(r, next->name) : r->count;
        if (is_section) {
            r->section = next->text;
            r->count = 0;
            r->key_in_doubt = false;
            r->group++;
        } else if (name_matches("Title", next->name)) {
            r->group++;
        } else if (place == MAX_VALUES) {
            reader_fail(r, next->line, "the case has too many fields");
        } else {
            r->values[place] = *next;
            r->count += place == r->count;
            r->line = r->line ? r->line : next->line;
        }
    }
    for (size_t i = 0; i < r->count; i++) {
        r->values[i].used = false;
    }
    return r->line != 0;
}

static void name_algorithm(struct reader *r) {
    struct value *first = r->values;
    for (size_t i = 1; i < r->count && name_matches(CONDITIONS, first->name); i++) {
        const struct value condition = *first; /* it moves to the end */
        memmove(first, first + 1, (r->count - 1) * sizeof condition);
        first[r->count - 1] = condition;
    }
    r->algorithm[0] = '\0';
    if (r->section) {
        append_name(r->algorithm, r->section);
    } else if (reader_find(r, "Key") && reader_find(r, "Nonce") && reader_find(r, "Tag")) {
        append_name(r->algorithm, "aead"); /* BoringSSL's files do not say which */
    } else {
        first->used = true;
        append_name(r->algorithm, first->name);
        if (name_matches("Cipher|Digest|MAC|?MAC|Mode", first->name)) {
            append_name(r->algorithm, first->text);
            append_name(r->algorithm, take_text(r, "Algorithm"));
        }
    }
}

static void check_leftovers(struct reader *r) {
    size_t unknown = 0;
    for (const struct value *left; (left = take_value(r, "*"));) {
        if (name_matches(OUT_OF_SCOPE, left->name)) {
            reader_skip(r, "an option that is out of scope: %.40s", left->name);
        } else if (!name_matches(NO_BEARING, left->name)) {
            reader_fail(r, left->line, "unknown or repeated field \"%.40s\"", left->name);
            unknown++;
            r->key_in_doubt = r->section != NULL;
        }
    }
    if (unknown > 1 && r->section) { /* Botan names a KDF's section after its hash */
        reader_skip(r, BY_ITS_FIELDS);
    }
}

static void read_test(struct reader *r) {
    name_algorithm(r);
    const char *error = take_text(r, "Result|Error");
    const bool fails = take_value(r, "FAILS") || *error;
    r->must_fail = fails;
    if (!reader_dispatch(r)) {
        struct subject named = {0};
        r->catalogue->learn(&named, r->section ? r->section : r->values[0].text);
        named.other = named.other ? named.other : named.other_hash;
        reader_skip(r, "%s", named.other ? named.other : BY_ITS_FIELDS);
    } else if (r->c.op || !reader_is_fine(r)) {
        /* Other errors are those of the library's own interface, or of its FIPS module's rules. */
        if (r->must_fail || (fails && reader_find(r, CONDITIONS)) ||
            (*error && !name_matches("CIPHERFINAL_ERROR|VERIFY_ERROR|BAD_SIGNATURE", error))) {
            reader_skip(r, "an error that only the library's own interface gives");
        }
        check_leftovers(r);
    }
}

void stanzas_read(struct reader *r) {
    r->format = FORMAT_STANZAS;
    for (struct value next = {0}; read_stanza(r, &next); reader_finish(r)) {
        read_test(r);
    }
}
