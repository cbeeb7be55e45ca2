/* Whole files in and out. "-" is standard input or output. Every error names the file. */
#ifndef HARNESS_UTIL_FILE_H
#define HARNESS_UTIL_FILE_H

#include <cipherbed/cipherbed.h>
#include <stdbool.h>
#include <stddef.h>

#define MAX_INPUT_FILE_BYTES ((size_t)256 << 20)

/* The contents and then a zero byte, to be freed; NULL on failure or past `limit`, which the error
 * states in whole MiB or GiB. */
char *file_read(const char *path, size_t limit, size_t *len, cb_error *error);

/* Whether file_write can be expected to succeed. Ask before long work. */
bool file_can_write(const char *path, cb_error *error);

/* Writes beside `path` and renames, so that the old contents survive any failure. */
bool file_write(const char *path, const void *data, size_t len, cb_error *error);

/* Like file_write, but never replaces a file. One that already holds the data counts as written. */
bool file_write_new(const char *path, const void *data, size_t len, cb_error *error);

/* A path under the folder that holds this program's bin/, to be freed. */
char *installed_path(const char *relative);

#endif
