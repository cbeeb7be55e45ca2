/* A header, [sections], and records of "name = value" lines. Blank lines mean nothing: a record
 * ends where the next one shows itself. */
#include <ctype.h>
#include <strings.h>

#include "harness/formats/syntax.h"

#define UNKNOWN "!" /* stands for a name that we do not know, which is then the value */
#define LASTING "N|E|D|P|Q|DP|DQ|QInv|Seed" /* these, and Key, outlive their record */

struct records {
    struct reader *r;
    const char *known, *sections, *vec_names;
    struct value next; /* read ahead; it has no name until then */
    const char *flaw;  /* of that line, or NULL */
};

static struct value *in_record(struct reader *r, const char *names) {
    struct value *value = reader_find(r, names);
    return value && !value->in_section ? value : NULL;
}

/* Makes the line the next one if it is a section or a value, and otherwise leaves it whole. */
static bool take_line(struct records *s, char *line) {
    const bool is_section = *line == '[';
    char *bracket = is_section ? strrchr(line, ']') : NULL;
    if (bracket) {
        *bracket = '\0';
    } else if (is_section) {
        reader_note(s->r, s->r->lines.number, "the section has no closing bracket");
    }
    char *equals = strchr(line, '=');
    if (equals) {
        *equals = '\0';
    } else if (!is_section && strcasecmp(line, "FAIL") != 0) {
        return false;
    }
    const char *name = text_trim(line + is_section);
    const bool known =
        is_section ? name_matches(s->sections, name) && !(equals && !strcasecmp(name, "Batch"))
                   : name_matches(s->known, name);
    if (is_section && !equals && name_matches(s->r->catalogue->cavp_titles, name)) {
        s->next = (struct value){TITLE, name, s->r->lines.number, .in_section = true};
        return true;
    }
    s->next = (struct value){known ? name : UNKNOWN, equals && known ? text_trim(equals + 1) : name,
                             s->r->lines.number, .in_section = is_section};
    return true;
}

static char *line_to_take(struct records *s) {
    return s->next.name ? NULL : text_next_line(&s->r->lines);
}

/* Reads up to the first known name, and learns the subject from comments, then from the file's
 * name, then from any title. */
static void read_header(struct records *s, const char *file_name) {
    struct reader *r = s->r;
    const char *title = "";
    for (char *line; (line = line_to_take(s));) {
        if (*line == '#') {
            r->catalogue->learn(&r->subject, line);
        } else if (!take_line(s, line)) {
            title = *title ? title : line;
        } else if (*s->next.name == *UNKNOWN) {
            s->next.name = NULL;
            r->unknown_names++;
        }
    }
    r->unknown_names = s->next.name ? 0 : r->unknown_names;
    r->catalogue->learn(&r->subject, file_name);
    if (!r->subject.cipher && !r->subject.hash && !r->subject.other_hash) {
        r->catalogue->learn(&r->subject, title);
    }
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

/* A line with no "=" that holds a value stands in for it, so that the right case is lost. */
static void take_stray_line(struct records *s, char *line) {
    const char *flaw = arena_printf(
        s->r->arena, "expected \"name = value\" or \"[section]\", not \"%.40s\"", line);
    const size_t word = strcspn(line, " \t:");
    const bool holds_value = has_hex(line), goes_on = line[word];
    line[word] = '\0';
    const bool known = goes_on && name_matches(s->known, line);
    if (holds_value || known) {
        s->next = (struct value){known ? line : UNKNOWN, "?", .line = s->r->lines.number};
        s->flaw = flaw;
    } else {
        reader_note(s->r, s->r->lines.number, flaw);
    }
}

static bool read_ahead(struct records *s) {
    for (char *line; (line = line_to_take(s));) {
        /* NIST's own files have stray lines of punctuation. */
        if (*line != '#' && !take_line(s, line) && name_matches("*[[:alnum:]]*", line) &&
            !s->r->subject.other) {
            take_stray_line(s, line);
        }
    }
    return s->next.name != NULL;
}

static bool starts_another(struct reader *r, const char *name) {
    const bool is_lasting = name_matches(LASTING, name);
    return (*name != *UNKNOWN && in_record(r, name)) || name_matches("Count|Case", name) ||
           ((is_lasting || !strcasecmp(name, "Key")) && in_record(r, "Out|Signature|Fails")) ||
           (is_lasting && in_record(r, "S|Result|MD")) ||
           (r->set->is_request && !strcasecmp(name, "N") && in_record(r, "Msg"));
}

/* Drops the last record, and what a new section ends: a [Batch], its namesake and its opposite. */
static void forget(struct reader *r, const char *section) {
    size_t kept = 0;
    for (const struct value *value = r->values; value < r->values + r->count; value++) {
        const bool ends =
            section && (!strcasecmp(value->name, section) || !strcasecmp(value->name, "Batch") ||
                        (name_matches("??CRYPT", section) && name_matches("??CRYPT", value->name)));
        r->values[kept] = *value;
        kept += value->in_section && !ends;
    }
    r->count = kept;
}

static bool read_record(struct records *s) {
    struct reader *r = s->r;
    forget(r, NULL);
    for (r->line = 0; read_ahead(s); s->next.name = NULL) {
        const bool known = *s->next.name != *UNKNOWN;
        if (r->line && (s->next.in_section || starts_another(r, s->next.name))) {
            break;
        }
        if (s->flaw) {
            reader_fail(r, s->next.line, "%s", s->flaw);
            r->key_in_doubt |= !known;
            s->flaw = NULL;
        }
        if (s->next.in_section) {
            forget(r, s->next.name);
            r->group++;
        }
        r->unknown_names += !known && !s->next.in_section;
        if (known || (!s->next.in_section && !reader_find(r, UNKNOWN))) {
            r->values[r->count++] = s->next; /* there are fewer names than MAX_VALUES */
            r->line = r->line || s->next.in_section ? r->line : s->next.line;
            r->last_line = s->next.line;
        }
    }
    const struct value *label = in_record(r, "Case|Count");
    r->name = !label ? NULL
              : name_matches("Case", label->name)
                  ? arena_printf(r->arena, "%.200s", label->text)
                  : arena_printf(r->arena, "Count = %.20s", label->text);
    return r->line != 0;
}

/* Whether the record only gives a key or a seed for those that follow. */
static bool is_preamble(const struct reader *r) {
    size_t i = 0;
    while (i < r->count &&
           (r->values[i].in_section || name_matches(LASTING "|Key|" UNKNOWN, r->values[i].name))) {
        i++;
    }
    return i == r->count;
}

static void take_key_numbers(struct reader *r) {
    static const char *const names[CB_KEY_PARTS] = {"",  "n",  "e",  "d",   "p",
                                                    "q", "dP", "dQ", "qInv"};
    if (in_record(r, "N")) {
        r->key = (cb_key_material){.secret = r->key.secret};
        r->key_in_doubt &= r->error_line != 0;
    }
    for (size_t part = KEY_N; part < CB_KEY_PARTS; part++) {
        if (in_record(r, names[part])) {
            *key_part(&r->key, part) = take_number(r, names[part]);
            r->key_in_doubt |= r->error_line != 0;
        }
    }
    r->key.n = significant_bytes(r->key.n);
}

static void read_test(struct records *s) {
    struct reader *r = s->r;
    const bool asks_for_chain = r->set->is_request && in_record(r, "Seed");
    const bool has_case = !is_preamble(r) || asks_for_chain;
    if (r->subject.other) {
        if (!is_preamble(r)) {
            reader_skip(r, "%s", r->subject.other);
        }
        return;
    }
    if (!s->next.name && !has_case) {
        reader_fail(r, r->lines.number, "the file ends where a case should be");
    }
    take_key_numbers(r);
    if (r->format == FORMAT_VEC) {
        vec_read_record(r, s->vec_names, has_case);
        return;
    }
    if (in_record(r, "Seed")) {
        r->seed = take_bytes(r, "Seed");
        r->key_in_doubt = r->error_line != 0;
    }
    r->must_fail = in_record(r, "FAIL");
    if ((has_case || in_record(r, "Key")) && !reader_dispatch(r)) {
        reader_fail(r, r->line, "the case has no input that cipherbed knows, such as Msg");
    }
    r->key_in_doubt |=
        r->error_line && r->seed.data; /* a lost checkpoint was the next one's seed */
}

void records_read(struct reader *r, const char *file_name) {
    struct records s = {r, .vec_names = vec_names(r->arena),
                        .sections =
                            arena_printf(r->arena, "Op|Batch|%s", r->catalogue->cavp_sections)};
    s.known =
        arena_printf(r->arena, "Count|FAIL|Seed|%s|%s", r->catalogue->cavp_names, s.vec_names);
    read_header(&s, file_name);
    const bool is_vec = s.next.name && s.next.in_section && !strcasecmp(s.next.name, "Op");
    r->format = is_vec ? FORMAT_VEC : FORMAT_CAVP;
    if (is_vec && r->set->is_request) {
        reader_fail(r, s.next.line, "a .vec file is not a request");
        return;
    }
    if (is_vec) {
        r->subject = (struct subject){0}; /* only [Op = ...] counts, whatever the comments say */
    } else {
        subject_learn_from_ops(r);
    }
    for (; read_record(&s); reader_finish(r)) {
        read_test(&s);
    }
    r->unknown_names = is_vec ? 0 : r->unknown_names; /* in .vec they are only misspelt */
}
