/* Tells the JSON layouts apart, and joins the two halves of an ACVP test. */
#ifndef HARNESS_FORMATS_JSON_FILE_H
#define HARNESS_FORMATS_JSON_FILE_H

#include "harness/formats/json_vectors.h"

/* `text` is that of the file at `path`, and json_start knows it. A failure names file and line. */
json_t *json_file_parse(const char *path, const char *text, cb_error *error);
bool json_file_read(const char *path, const char *text, struct vector_set *set, cb_error *error);

/* The path of the prompt that would go with these expected results, or NULL. To be freed. */
char *json_prompt_beside(const char *path);

#endif
