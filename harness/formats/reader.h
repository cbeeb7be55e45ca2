/* Between a vector file's syntax and a family of operations. The syntax gathers the named values of
 * one test, the family's layout makes a case of them, and reader_finish adds it to the set.
 *
 * Only a test's first failure or skip counts, and after one the functions here go on giving empty
 * values. So a layout can read straight through. */
#ifndef HARNESS_FORMATS_READER_H
#define HARNESS_FORMATS_READER_H

#include "harness/formats/vector_case.h"
#include "harness/util/text.h"

#define MAX_VALUES 192
#define MAX_ALGORITHM_NAME 64
#define NEVER_REACHES "lengths that the library refuses before any backend sees them"
#define NO_KEY_GIVEN "a test that leaves the key to the implementation"
#define TITLE "Title" /* the value that holds a CAVP section such as a curve's */
#define BY_ITS_FIELDS "another algorithm, by its fields"
#define STANZA_INPUT "Input|In"
#define STANZA_OUTPUT "Output|Out"

/* Stanzas are the test files of OpenSSL, BoringSSL and Botan. */
enum format { FORMAT_VEC, FORMAT_CAVP, FORMAT_ACVP, FORMAT_WYCHEPROOF, FORMAT_STANZAS, FORMATS };

/* As a layout's format: only those CAVP records that stand under a TITLE. */
#define FORMAT_TITLED_CAVP FORMATS

struct value {
    const char *name, *text;
    uint32_t line;
    bool used, in_section;
    void *json; /* the member, unless it is a string */
};

/* What a file is about, by its header, its name or --op. What is learnt first stands. */
struct subject {
    uint32_t cipher;        /* an algorithm, in its encrypting direction */
    uint32_t hash;          /* an algorithm */
    const char *other_hash; /* the reason to skip hashes and MACs, if it names another hash */
    const char *other;      /* the reason to skip everything, if it names another algorithm */
    bool monte_carlo, has_verdicts;
};

struct reader;

/* How a family reads one kind of test. `names` is matched against `algorithm` in struct reader, or
 * in CAVP against each of the record's names. Of several that match, the last family's is used. */
struct layout {
    enum format format;
    const char *names; /* NULL ends a family's list */
    void (*read)(struct reader *r, uint32_t argument);
    uint32_t argument;
};

/* What the syntaxes need to know of the algorithms. */
struct catalogue {
    const struct layout *const *layouts; /* ends with NULL */
    const char *cavp_names, *cavp_sections, *cavp_titles;
    const char *only_in_records, *only_in_stanzas; /* names that tell those syntaxes apart */
    void (*learn)(struct subject *subject, const char *text);
    bool (*has_answer)(struct reader *r);      /* of an ACVP test */
    bool (*read_own_syntax)(struct reader *r); /* false if no family knows the text as its own */
};

struct reader {
    const struct catalogue *catalogue;
    const cb_op *ops; /* that the user chose, which may settle what a file leaves open */
    size_t op_count;
    struct vector_set *set;
    struct arena *arena; /* the set's */
    struct text_lines lines;
    enum format format;
    struct subject subject;
    uint32_t group, unknown_names;
    const char *section; /* Botan's "[...]", or NULL */
    void *keys;          /* a tree of those in the set */
    void *memory;        /* a family's own, from test to test, in the arena */

    /* The test in hand. */
    struct value values[MAX_VALUES];
    size_t count;
    uint32_t line, last_line;
    const char *name;
    /* The operation's name in .vec, and otherwise the letters and digits of the algorithm's. In
     * JSON a slash and those of the mode or type follow. */
    char algorithm[MAX_ALGORITHM_NAME];
    bool must_fail; /* as a bad tag does; see take_failure */

    struct vector_case c;
    struct question question;
    cb_key_material key; /* in .vec and CAVP, it and the seed hold until they are given again */
    cb_bytes seed;       /* of a Monte Carlo test */
    bool key_in_doubt;   /* an odd line may have been meant to change those */
    size_t first_case;   /* of the test, in the set */
    uint32_t error_line; /* not 0 after a failure */
    cb_error error;
};

/* Below, `names` is a pattern that ignores case, such as "IV|Nonce" or "Check*". Errors and
 * responses use the first. */
bool name_matches(const char *names, const char *name);
void append_name(char name[MAX_ALGORITHM_NAME], const char *text); /* its letters and digits */

struct value *reader_find(struct reader *r, const char *names);
bool reader_says(struct reader *r, const char *names, const char *words);

/* These mark a value as used. In stanzas, they pass over those that are already. */
struct value *take_value(struct reader *r, const char *names);
const char *take_text(struct reader *r, const char *names);             /* or "" */
bool take_word(struct reader *r, const char *names, const char *words); /* only if it matches */
uint64_t take_count(struct reader *r, const char *names, uint64_t otherwise);
uint64_t take_length(struct reader *r, const char *names, uint64_t otherwise); /* bits, as bytes */

/* These fail the test if the value is absent. */
cb_bytes take_bytes(struct reader *r, const char *names);
cb_bytes take_number(struct reader *r, const char *names);
cb_bytes take_block(struct reader *r, const char *names, size_t len); /* a number about that long */
cb_bytes take_sized(struct reader *r, const char *names, const char *bits_names);

/* OpenSSL gives a value in parts by repeating its name. */
cb_bytes take_joined(struct reader *r, const char *names, bool needed);

/* Reads a field that the job writes, unless it must fail; or in a request, asks for it. */
void take_answer(struct reader *r, size_t field, const char *names, const char *bits_names);

/* Whether the test must fail. A stanza that must is skipped, unless its layout asks this. */
bool take_failure(struct reader *r);

/* Whether NIST's verdict is that the test fails. In a request it is false, and asks for the
 * verdict. */
bool take_verdict(struct reader *r);

/* A layout for .vec: "Fails = rejection" or "Fails = authentication", for that status. */
void read_vec_failure(struct reader *r, uint32_t status);

/* These two return false. */
__attribute__((format(printf, 3, 4))) bool reader_fail(struct reader *r, uint32_t line,
                                                       const char *format, ...);
__attribute__((format(printf, 2, 3))) bool reader_skip(struct reader *r, const char *format, ...);
bool reader_is_fine(const struct reader *r);
void reader_note(struct reader *r, uint32_t line, const char *text);

/* Learns a cipher or a hash, if the chosen operations leave only one. */
void subject_learn_from_ops(struct reader *r);

/* Has the test's layout read it. False if there is none. */
bool reader_dispatch(struct reader *r);

/* Adds the case as it stands, for a test that gives more than one. */
void reader_add(struct reader *r);

/* Adds the case, if there is one. After a failure, one malformed case replaces all the test's. */
void reader_finish(struct reader *r);

/* The text of a vector file, to be freed. */
char *vector_text(const char *path, cb_error *error);

#endif
