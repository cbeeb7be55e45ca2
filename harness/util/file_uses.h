/* The files that a command reads and writes, so that no output destroys anything. */
#ifndef HARNESS_UTIL_FILE_USES_H
#define HARNESS_UTIL_FILE_USES_H

#include <cipherbed/cipherbed.h>
#include <stdbool.h>

#include "harness/util/memory.h"

enum file_role {
    FILE_READ,
    FILE_FOUND, /* found by searching a folder; may be replaced if it is an earlier result file */
    FILE_WRITTEN
};

/* Which existing files an output may replace. An input never may be. */
enum file_replaces {
    REPLACES_TEXT,  /* plain text that is no vector or key file */
    REPLACES_BYTES, /* any file but a vector or key file */
    REPLACES_ANY    /* any file, since the writer calls file_must_be_kept itself */
};

struct file_use {
    enum file_role role;
    const char *path;   /* "-" is standard input or output; NULL is no file */
    const char *option; /* that names an output, for complaints */
    enum file_replaces replaces;
};

/* A zeroed list is empty. The strings must outlive it. */
struct file_uses {
    struct file_use *items;
    size_t count;
};

void file_uses_add(struct file_uses *uses, struct file_use use);

/* Adds the plug-in and the options' values of a backend, as in "./mine.so:key=value". */
void file_uses_add_backend(struct file_uses *uses, struct arena *arena, const char *spec);

/* Fails if an output is also an input or another output, by any path or link, or would replace a
 * file that must be kept. */
bool file_uses_are_safe(const struct file_uses *uses, cb_error *error);

/* Whether it is a vector file, a key, or anything but plain text. */
bool file_must_be_kept(const char *path);

#endif
