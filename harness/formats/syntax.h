/* The syntaxes of vector files. Each reads tests to the end of the text; a failure costs one. */
#ifndef HARNESS_FORMATS_SYNTAX_H
#define HARNESS_FORMATS_SYNTAX_H

#include <jansson.h>

#include "harness/formats/reader.h"

#define NO_ANSWERS "a request, with no answers to check (see `cipherbed answer`)"

/* records.c: NIST's CAVP files and our .vec files. It hands each of the latter's to vec.c. */
void records_read(struct reader *r, const char *file_name);
const char *vec_names(struct arena *arena); /* that a record of any operation may have */
void vec_read_record(struct reader *r, const char *names, bool has_case);
void vec_write_batch(FILE *stream, const struct vector_case *const *cases, size_t count);

/* stanzas.c: the test files of OpenSSL, BoringSSL and Botan. */
bool stanzas_recognise(const struct reader *r);
void stanzas_read(struct reader *r);

/* json_file.c tells ACVP from Wycheproof's layout, and joins the two halves of an ACVP test. */
const char *json_start(const char *text); /* after any title; NULL if this is not JSON */
json_t *json_file_parse(const char *path, const char *text, cb_error *error);
bool json_file_read(struct reader *r, const char *path, cb_error *error);
char *json_prompt_beside(const char *path); /* of these expected results, or NULL; to be freed */

/* json_tests.c: both have sets of testGroups, each with its tests. */
json_t *json_member(const json_t *object, const char *name); /* in any letter case */
size_t json_test_count(const json_t *tests);
json_t *json_test_at(json_t *tests, size_t index);

/* Whether `test` holds for any test of the file. */
bool json_any_test(struct reader *r, json_t *root, bool (*test)(struct reader *r));

/* Reads the tests of `root`, which was parsed from `text`. `results` is NULL if they hold their
 * own answers or need none. */
void json_read_tests(struct reader *r, const char *text, json_t *root, json_t *results);

/* For a layout: puts the members of an inner object, or of that item of an array, before the
 * test's own. False if there is none. */
bool json_enter(struct reader *r, const char *name, size_t item);

/* For a layout: ACVP's Monte Carlo test. `advance` turns one checkpoint's case into the next's. */
void json_read_checkpoints(struct reader *r, const char *output, void (*advance)(struct reader *r));

/* response.c writes the response to the request `text`, in its own syntax. */
void response_write(FILE *stream, const char *text, const struct vector_set *set,
                    const struct answer *answers);

#endif
