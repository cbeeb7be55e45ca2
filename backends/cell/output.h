/* A file that appears whole or not at all. A device or a pipe is written directly. */
#ifndef BACKENDS_CELL_OUTPUT_H
#define BACKENDS_CELL_OUTPUT_H

#include <cipherbed/backend.h>

struct cell_output {
    const char *path; /* NULL: nothing is wanted, and both functions succeed */
    char *partial;
    FILE *file;
};

cb_status cell_output_open(struct cell_output *output, cb_error *error);

/* Keeps what was written only if `status` is CB_OK. Returns that status, or its own failure. */
cb_status cell_output_close(struct cell_output *output, cb_status status, cb_error *error);

#endif
