/* A result file as JUnit XML: a suite for each backend, and a test for each check or benchmark.
 * Files that could not be read are errors in a suite of their own. */
#ifndef HARNESS_FORMATS_JUNIT_H
#define HARNESS_FORMATS_JUNIT_H

#include <cipherbed/cipherbed.h>
#include <jansson.h>
#include <stdbool.h>

bool junit_write(const char *path, const json_t *results, cb_error *error);

#endif
