/* Finds vector files, and reads one of any kind, told by its content. */
#ifndef HARNESS_FORMATS_VECTOR_FILE_H
#define HARNESS_FORMATS_VECTOR_FILE_H

#include "harness/formats/syntax.h"

struct vector_source {
    const char *path;
    const char *name;  /* for results: the path from the folder searched, or else its last part */
    bool may_be_prose; /* a .txt or .json file that a search came upon */
    const char *passed_over; /* why a search does not read it, or NULL */
};

/* A zeroed list is empty. */
struct vector_sources {
    struct vector_source *items;
    size_t count;
    struct arena arena;
};

/* Adds the file, or everything under the folder, in order of name. */
bool vector_sources_add(struct vector_sources *sources, const char *path, cb_error *error);

/* ACVP's expected results are read with their prompt, so they need no turn of their own. */
void vector_sources_drop_second_halves(struct vector_sources *sources);
void vector_sources_free(struct vector_sources *sources);

struct vector_scope {
    const struct catalogue *catalogue;
    const cb_op *ops; /* that the user chose */
    size_t op_count;
};

/* Fills an empty set from the result of vector_text, and frees that. An odd line or case leaves a
 * note in the set. A failure, as when every case is malformed, names the file, the line and the
 * cause, and leaves the set empty. */
bool vector_text_read(const struct vector_source *source, char *text, struct vector_scope scope,
                      struct vector_set *set, cb_error *error);
void vector_set_free(struct vector_set *set);

/* Prints the set's notes on standard error. */
void vector_notes_print(const char *path, const struct vector_set *set);

#endif
