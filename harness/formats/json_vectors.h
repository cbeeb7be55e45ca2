/* What the two JSON layouts share: sets of testGroups, each with its tests. */
#ifndef HARNESS_FORMATS_JSON_VECTORS_H
#define HARNESS_FORMATS_JSON_VECTORS_H

#include <jansson.h>

#include "harness/formats/vector_case.h"
#include "harness/util/text.h"

/* Where a field is sought, in this order. */
enum scope {
    SCOPE_INNER,
    SCOPE_TEST,
    SCOPE_EXPECTED,
    SCOPE_GROUP,
    SCOPE_EXPECTED_GROUP,
    SCOPE_TOP,
    SCOPES
};

/* Set `set` and `text`, and zero the rest. */
struct json_reader {
    struct vector_set *set;
    const char *text; /* from the last test on: Jansson keeps no lines, so they are counted here */
    uint32_t line, group;
    json_t *scopes[SCOPES];
    json_t *expected; /* [test, group] of a separate file, by json_test_key; or NULL */
    size_t top;       /* counts the sets */

    bool failed;
    cb_error error;
};

/* Where JSON begins in the text, after any title; NULL if this is not JSON. */
const char *json_start(const char *text);

/* In any letter case. */
json_t *json_member(const json_t *object, const char *name);

/* Calls `visit` with the scopes set for each test, until it returns false. A failure instead costs
 * that test, which becomes a malformed case of the set. */
bool json_each_test(struct json_reader *reader, json_t *root,
                    bool (*visit)(struct json_reader *reader));
size_t json_test_count(const json_t *tests);
json_t *json_test_at(json_t *tests, size_t index);
const char *json_test_key(const struct json_reader *reader, char key[80]);

json_t *json_field(const struct json_reader *reader, const char *name);
const char *json_field_text(const struct json_reader *reader, const char *name); /* or "" */
bool json_field_is(const struct json_reader *reader, const char *name, const char *word);

/* All of these return false after a failure, and only the first failure is kept. */
__attribute__((format(printf, 2, 3))) bool json_fail(struct json_reader *reader, const char *format,
                                                     ...);
bool json_field_hex(struct json_reader *reader, const char *name, enum hex_kind kind,
                    cb_bytes *bytes);
bool json_field_count(struct json_reader *reader, const char *name, uint64_t *count); /* optional */
bool json_field_secret(struct json_reader *reader, struct vector_case *c);

/* `names` are those of n, e, d, p, q, dp, dq and qinv, of which only n must be there. Sets `op`. */
bool json_field_private_key(struct json_reader *reader, const char *const names[8],
                            struct vector_case *c);
bool json_add_case(struct json_reader *reader, struct vector_case added);
bool json_skip(struct json_reader *reader, cb_op op, const char *reason);
bool json_skip_algorithm(struct json_reader *reader);

bool acvp_read_test(struct json_reader *reader);
bool wycheproof_read_test(struct json_reader *reader);

#endif
