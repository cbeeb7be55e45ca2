/* The result file, which docs/result.schema.json defines. */
#ifndef HARNESS_FORMATS_RESULTS_H
#define HARNESS_FORMATS_RESULTS_H

#include <jansson.h>

#include "harness/worker/messages.h"

#define RESULT_FORMAT 1

/* `via` is the program that starts the workers, or NULL. */
json_t *results_new(const struct survey *survey, const char *via);

void results_add_backend(json_t *results, const char *spec, const cb_info *info);
void results_add_unavailable(json_t *results, const char *spec, const cb_error *why);

/* Takes over `entry`. `section` is "checks", "measurements" or the like, and is made if need be. */
void results_add(json_t *results, const char *section, json_t *entry);

bool results_write(const json_t *results, const char *path, cb_error *error);

/* The same as JUnit XML: a suite for each backend, and a test for each check or benchmark. Files
 * that could not be read are errors in a suite of their own. */
bool junit_write(const char *path, const json_t *results, cb_error *error);

/* Jansson refuses text that is not UTF-8, as a plug-in's or a file name's may be. These two put
 * U+FFFD for the offending bytes. `value` is taken over. */
json_t *json_text(const char *text);
void json_put(json_t *object, const char *name, json_t *value);

/* An object's member, or "" if that is not text. */
const char *results_text(const json_t *object, const char *name);

/* "measured", "simulated" or "counted". */
const char *clock_name(uint32_t clock);

#endif
